"""`muster show`."""

from collections.abc import Iterator

from app.cli import wording
from app.cli.everyday import Argument, command
from app.cli.kinds import KEY
from app.cli.printing import (
    Cell,
    Toned,
    counted,
    duration,
    facts,
    indented,
    line,
    paint,
    relative,
    sections,
    who,
)
from app.cli.session import Session
from store.model import limits, times
from store.model.records import CLOSED
from store.model.shape import Json

FLAGS = {"blocked": "blocked", "asking": "waiting for the owner", "errored": "hit an error"}


@command("show", Argument("key", KEY), examples=("muster show LOCAL-7",))
def show(session: Session, key: str) -> None:
    """Show an issue, with its relations and comments."""
    issue = session.read("get_issue", {"id": key, "includeRelations": True})
    if "truncated" in issue.get("relations", ()):
        issue |= session.read("get_issue", {"id": key, "fields": ["relations"]})
    wanted = {"issueId": key, "orderBy": "createdAt", "limit": limits.LIST_ITEMS}
    comments = list(session.read_all("list_comments", wanted, "comments"))
    comments.sort(key=lambda comment: comment.get("createdAt") or "")
    session.show(issue | {"comments": comments}, _document)
    if "subIssues" in issue.get("truncated", ()):
        session.note(f"There are more sub-issues: `muster list parent:{issue['identifier']}`.")


def _document(issue: Json) -> str:
    return sections(
        paint(wording.headline(issue), "strong") + "\n" + facts(_facts(issue)),
        indented(issue.get("description") or ""),
        facts(_relations(issue)),
        *map(_comment, issue["comments"]),
    )


def _facts(issue: Json) -> Iterator[tuple[str, Cell]]:
    state = wording.state(issue)
    stage = f" ({issue['stage']})" if issue.get("stage") not in (None, "reported") else ""
    yield "State", Toned(state.text + stage, state.tone)
    yield "Flags", Toned(", ".join(FLAGS[flag] for flag in FLAGS if issue.get(flag)), "warning")
    yield "Held up", Toned(issue.get("heldUp", ""), "warning")
    yield "Priority", wording.priority(issue)
    yield "Assignee", issue.get("assignee")
    yield "Labels", ", ".join(issue.get("labels") or ())
    yield "Project", issue.get("project")
    yield "Milestone", (issue.get("projectMilestone") or {}).get("name")
    yield "Estimate", None if issue.get("estimate") is None else str(issue["estimate"])
    yield "Due", issue.get("dueDate")
    yield "Held by", _lease(issue["lease"]) if issue.get("lease") else None
    yield "Runs", _work(issue["work"]) if issue.get("work") else None
    yield "Evidence", wording.bundle_in_brief(issue["bundle"]) if issue.get("bundle") else None
    if created := issue.get("createdAt"):
        by = f" by {issue['createdBy']}" if issue.get("createdBy") else ""
        yield "Created", Toned(f"{relative(created)}{by}", "muted")
    if issue.get("updatedAt") != created:
        yield "Updated", Toned(relative(issue["updatedAt"]), "muted")


def _lease(lease: Json) -> Toned:
    holder, end = who(lease["actor"]), relative(lease["expiresAt"])
    if lease["expiresAt"] > times.now():
        return Toned(f"{holder}, ends {end}", None)
    return Toned(f"{holder}, ran out {end}", "warning")


def _work(work: Json) -> str | None:
    if not work["runs"]:
        return None
    parts = [
        counted(work["runs"], "run") + f" ({work['activeRuns']} active)" * bool(work["activeRuns"]),
        duration(work["durationMs"]),
        counted(work["tokens"], "token") if work["tokens"] is not None else "",
        f"${work['costUsd']:,.2f}" if work["costUsd"] is not None else "",
    ]
    return ", ".join(part for part in parts if part)


def _relations(issue: Json) -> Iterator[tuple[str, Cell]]:
    related = issue.get("relations") or {}
    groups = {
        "Parent": [issue.get("parent")],
        "Sub-issue": issue.get("subIssues"),
        "Blocked by": related.get("blockedBy"),
        "Blocks": related.get("blocks"),
        "Related to": related.get("relatedTo"),
        "Duplicate of": [related.get("duplicateOf")],
    }
    for name, entries in groups.items():
        for entry in filter(None, entries or ()):
            if entry.get("external"):
                yield name, Toned(f"{entry['identifier']} (not in this store)", "muted")
            elif entry.get("statusType") in CLOSED:
                yield name, Toned(f"{wording.headline(entry)} ({entry['statusType']})", "muted")
            else:
                yield name, wording.headline(entry)
    for link in issue.get("links") or ():
        yield (
            "Link",
            link["url"] if link["title"] == link["url"] else f"{link['title']} {link['url']}",
        )


def _comment(comment: Json) -> str:
    author = comment.get("author") or {}
    name = author.get("name") or "Someone"
    name += " (untrusted)" * bool(comment.get("untrusted"))
    verb = "replied" if comment.get("parentId") else "commented"
    when = f" {relative(comment['createdAt'])}" if comment.get("createdAt") else ""
    heading = f"{paint(line(name), 'strong')} {paint(verb + when, 'muted')}"
    return f"{heading}\n{indented(comment['body'])}"
