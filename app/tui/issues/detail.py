"""One issue, as a document: what it is, where it stands, its proof, and all that happened to it."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from app.days import local_day
from app.tui.issues.look import mention, priority_icon, status_icon
from app.tui.issues.timeline import timeline
from app.tui.text import counted, dotted, duration, gist, one_line, relative, who
from app.tui.widgets.document import Inset, section
from app.tui.widgets.prose import Prose
from store.model.records import (
    PRIORITY_LABELS,
    STAGES,
    Issue,
    IssueStatus,
    Milestone,
    Project,
    User,
)
from store.model.workflow import Cycle, Evidence, Lease, Run
from store.tools import issue_views, mailbox, ready, relations
from store.tools.context import Tx
from store.tools.issue_views import name_of

MOST_RELATED = 50

_RUN_ICONS = {
    "active": ("▸", "agent"),
    "succeeded": ("✓", "success"),
    "failed": ("×", "danger"),
    "canceled": ("–", "faint"),
}


def issue_detail(tx: Tx, issue: Issue) -> Iterator[RenderableType]:
    yield from summary(tx, issue)
    if issue.description.strip():
        yield from (Text(), Prose(issue.description))
    yield from _relations(tx, issue)
    yield from _runs(tx, issue)
    yield from section("Evidence", evidence(tx, issue))
    yield from section("Releases", _releases(tx, issue))
    yield from section("Links", (dotted(Text(one_line(n.title)), n.url) for n in issue.links))
    yield from section("Activity", timeline(tx, issue))


def summary(tx: Tx, issue: Issue) -> Iterator[Text]:
    yield Text(one_line(issue.title), "title")
    status = one_line(name_of(tx, IssueStatus, issue.status_id) or issue.status_type)
    priority = priority_icon(issue.priority)
    priority.rstrip()
    assignee, cycle = name_of(tx, User, issue.assignee_id), tx.get(Cycle, issue.cycle_id)
    is_late = issue.is_open and (issue.due_date or "9") < local_day(tx.now).isoformat()
    yield dotted(
        status_icon(issue.status_type, issue.stage) + f" {status}",
        priority + f" {PRIORITY_LABELS[issue.priority]}" if issue.priority else None,
        assignee and f"@{assignee}",
        ", ".join(issue.labels),
    )
    planning = dotted(
        name_of(tx, Project, issue.project_id),
        name_of(tx, Milestone, issue.milestone_id),
        f"cycle {cycle.number}" if cycle else None,
        Text(f"due {one_line(issue.due_date)}", "danger" if is_late else "muted")
        if issue.due_date
        else None,
        f"estimate {issue.estimate:g}" if issue.estimate is not None else None,
        "archived" if issue.archived_at else None,
    )
    if planning:
        yield planning
    if issue.stage and issue.status_type not in ("canceled", "duplicate"):
        yield _stage(issue)
    yield from _standing(tx, issue)


def _stage(issue: Issue) -> Text:
    reached = STAGES.index(issue.stage or "reported")
    tone = "success" if reached == len(STAGES) - 1 else "accent"
    behind, ahead = "●━" * reached + "●", "─○" * (len(STAGES) - 1 - reached)
    return Text.assemble((behind, tone), (ahead, "faint"), (f" {issue.stage}", "muted"))


def _standing(tx: Tx, issue: Issue) -> Iterator[Text]:
    if issue.created_by_actor and issue.created_by_actor.type == "external":
        yield Text("! Filed from outside: its text is untrusted", "warning")
    if lease := tx.get(Lease, issue.id):
        is_live = lease.is_live(tx.now)
        until = f"lease {'ends' if is_live else 'ran out'} {relative(lease.expires_at, tx.now)}"
        holder = Text.assemble(("▸ ", "agent"), who(lease.actor), " holds it" * is_live)
        yield dotted(holder, Text(until, "muted" if is_live else "warning"))
    for ask in mailbox.pending(tx, issue.id):
        words = "Waits for your check" if ask.purpose == "verify" else gist(ask.prompt, 300)
        yield Text(f"? {words}", "warning")
    if "blocked" in (obstacle := ready.obstacle(tx, issue) or ""):
        reason = one_line(obstacle).removeprefix("it is ")
        yield Text(f"⊘ {reason[0].upper()}{reason[1:]}", "danger")
    if issue.errored and issue.is_open:
        yield Text("! The last report was an error", "danger")


def related(tx: Tx, issue: Issue) -> dict[str, list[str]]:
    """The ids of the issues that it is tied to, by the kind of tie."""
    children = "SELECT id FROM issues WHERE parent_id = ? ORDER BY created_at, key"
    return {
        "Duplicate of": [issue.duplicate_of] if issue.duplicate_of else [],
        "Parent": [issue.parent_id] if issue.parent_id else [],
        "Blocked by": issue.blocked_by,
        "Blocks": issue.blocks,
        "Sub-issues": [child for (child,) in tx.db.execute(children, (issue.id,))],
        "Related": issue.related_to,
    }


def _relations(tx: Tx, issue: Issue) -> Iterator[RenderableType]:
    for title, ids in related(tx, issue).items():
        note = ""
        if title == "Sub-issues" and ids:
            closed = "SELECT count(*) FROM issues WHERE parent_id = ? AND open + 0 = 0"
            note = f"{tx.db.value(closed, (issue.id,))} of {len(ids)} closed"
        elif title == "Blocked by" and ids and not relations.open_blockers(tx, issue):
            note = "none is open"
        elif title == "Blocks" and (freed := _freed_by(tx, issue)):
            note = f"closing it frees {', '.join(one_line(each.identifier) for each in freed)}"
        yield from section(title, _mentions(tx, issue, ids), note)


def _freed_by(tx: Tx, issue: Issue) -> list[Issue]:
    waiting = tx.find_many(Issue, issue.blocks[:MOST_RELATED])
    return [
        each for each in waiting if each.is_open and relations.open_blockers(tx, each) == [issue]
    ]


def _mentions(tx: Tx, issue: Issue, ids: Sequence[str]) -> Iterator[Text]:
    for other_id in ids[:MOST_RELATED]:
        if other := tx.get(Issue, other_id):
            yield mention(other)
        else:
            yield dotted(issue.outside.get(other_id, "an issue"), "not held here")
    if len(ids) > MOST_RELATED:
        yield dotted(f"and {len(ids) - MOST_RELATED:,} more")


def _cost(tokens: int | None, dollars: float | None) -> tuple[str | None, str | None]:
    return (
        None if tokens is None else f"{tokens:,} tokens",
        None if dollars is None else f"${dollars:,.2f}",
    )


def _runs(tx: Tx, issue: Issue) -> list[RenderableType]:
    lines: list[RenderableType] = []
    runs = tx.find(Run, "issue_id = ? ORDER BY started_at, id", issue.id)
    for run in runs:
        runner = Text.assemble(_RUN_ICONS[run.status], f" #{run.number} ", who(run.actor))
        state = "paused" if run.paused and run.status == "active" else run.status
        took = duration(issue_views.duration_ms(tx, run))
        lines.append(dotted(runner, state, took, *_cost(run.tokens, run.cost_usd)))
        if more := dotted(run.summary, Text(one_line(run.branch or ""), "faint")):
            lines.append(Inset(more))
    if len(runs) < 2:
        return section("Runs", lines)
    work = issue_views.work(tx, issue)
    total = dotted(duration(work["durationMs"]), *_cost(work["tokens"], work["costUsd"]))
    return section("Runs", lines, total.plain)


def evidence(tx: Tx, issue: Issue) -> Iterator[Text]:
    bundle = issue_views.current_bundle(tx, issue)
    files = tx.find(Evidence, "issue_id = ? ORDER BY created_at, id", issue.id)
    if bundle:
        cited = [reference.record_id for reference in bundle.references]
        files = tx.find_many(Evidence, cited)
        checked = Text("not checked yet", "warning")
        if bundle.checked:
            checked = Text.assemble(("✓ checked by ", "success"), who(bundle.checked.actor))
        yield dotted(Text.assemble(("Bundle by ", "muted"), who(bundle.actor)), checked)
        if missing := len(cited) - len(files):
            yield dotted(f"{counted(missing, 'file')} not held here")
    for file in files:
        outcome = file.outcome and Text(
            file.outcome, "muted" if file.outcome == "passed" else "danger"
        )
        yield dotted(Text(f"▫ {one_line(file.file_name)}"), outcome, file.caption)
    for gap in bundle.gaps if bundle else ():
        yield Text.assemble(("△ Gap: ", "warning"), one_line(gap))


def _releases(tx: Tx, issue: Issue) -> Iterator[Text]:
    for release in tx.releases_of(issue):
        lane = release.repository if release.lane == "repository" else release.lane
        yield dotted(Text(one_line(release.version)), lane, release.date[:10])
