"""`muster log` and `drift`."""

from collections.abc import Iterator
from typing import Any

import click

from app.cli import wording
from app.cli.kinds import given
from app.cli.options import KEY, examples, with_session
from app.cli.printing import Cell, Toned, paint, relative, sections, table, who
from app.cli.session import Session
from store.model import limits
from store.model.records import PRIORITY_LABELS
from store.model.shape import Json

MOST_NAMED = 3
DRIFT = {
    "staleLeases": ("Stale leases", "claim KEY --release", "Ran out", "expiresAt"),
    "activeRunsOnClosedIssues": ("Runs on closed issues", "run stop KEY", "Started", "startedAt"),
    "idleIssues": ("Idle issues", "edit KEY --state Canceled", "Updated", "updatedAt"),
}
"""Each kind's heading and fix, and the heading and field of its time."""


@click.command(epilog=examples("muster log", "muster log LOCAL-7", "muster log LOCAL-7 --audit"))
@click.argument("key", type=KEY, required=False)
@click.option("--audit", is_flag=True, help="The calls made on KEY, refused ones included.")
@click.option("-n", "--limit", type=click.IntRange(1, 250), metavar="N", help="Only the latest N.")
@with_session
def log(session: Session, key: str | None, audit: bool, limit: int | None) -> None:
    """Show an issue's history, or the latest calls of everyone."""
    if key and not audit:
        events = list(events_of(session, key))
        shown = events[-limit:] if limit else events
        page: Json = {"events": shown, "hasNextPage": len(shown) < len(events)}
        rows = [_event_row(event) for event in shown]
        session.show(page, lambda _: table(["When", "Who", "What", "Detail"], rows, "Detail"))
    else:
        page = session.call("list_audit_events", given(entity_id=key, limit=limit))
        rows = [_audit_row(entry) for entry in reversed(page["events"])]
        session.show(page, lambda _: table(["When", "Who", "Call", "On", "Detail"], rows, "Detail"))
    if not rows:
        session.note("Nothing has happened yet.")
    elif page["hasNextPage"]:
        session.note(f"Only the latest {len(rows)}; --limit shows more.")


def events_of(session: Session, key: str, *, as_owner: bool = False) -> Iterator[Json]:
    page: Json = {"cursor": "0", "hasNextPage": True}
    while page["hasNextPage"]:
        wanted = {"issueId": key, "after": page["cursor"], "limit": limits.LIST_ITEMS}
        wanted["fullText"] = session.as_json
        page = session.read("list_issue_events", wanted, as_owner=as_owner)
        yield from page["events"]


def _event_row(event: Json) -> list[Cell]:
    kind, ends = event["type"], [event.get("from"), event.get("to")]
    if kind == "priority":
        ends = [PRIORITY_LABELS[int(end or 0)] for end in ends]
    if kind == "lease":
        change = "taken" if ends[1] else "released"
    elif kind == "cycle":
        change = "moved" if all(ends) else "joined" if ends[1] else "left"
    else:
        change = " → ".join(end or "none" for end in ends) if ends[0] else ends[1] or ""
    # The body of an edit is the text that it replaced.
    body = f"was: {event['body']}" if kind == "edit" and event.get("body") else event.get("body")
    what = event.get("field") or event.get("gate") or event.get("purpose")
    return [
        Toned(relative(event["at"]), "muted"),
        who(event["actor"]),
        Toned(" ".join(filter(None, [kind.replace("_", " "), what])), "accent"),
        ": ".join(filter(None, [change, body])),
    ]


def _audit_row(entry: Json) -> list[Cell]:
    keys = [each["identifier"] for each in entry["entities"] if each.get("identifier")]
    keys = list(dict.fromkeys(keys))
    named = ", ".join(keys[:MOST_NAMED]) + ", …" * (len(keys) > MOST_NAMED)
    refused = entry["outcome"] == "refused"
    detail = f"refused: {entry.get('detail')}" if refused else ", ".join(entry["fields"])
    return [
        Toned(relative(entry["at"]), "muted"),
        who(entry["actor"]),
        Toned(entry["tool"], "accent"),
        named or entry.get("target"),
        Toned(detail, "bad" if refused else "muted"),
    ]


@click.command(epilog=examples("muster drift --idle-days 14"))
@click.option("--project", metavar="NAME")
@click.option("--idle-days", type=int, metavar="N", help="30 by default.")
@with_session
def drift(session: Session, **options: Any) -> None:
    """Find stale leases, runs on closed issues, and idle issues."""
    found = session.read("list_drift", given(**options))
    session.show(found, lambda _: sections(*(_drift(found, kind) for kind in DRIFT)) or "No drift.")
    if running := [each["identifier"] for each in found["staleLeases"] if "activeRunId" in each]:
        session.note(
            f"A run is still active on {', '.join(running)}, and keeps it out of the queue. If its "
            "worker is gone, the owner or the lead also runs `muster run stop KEY`."
        )
    if found.get("truncated"):
        session.note("There is more than is shown; deal with these, or name a --project.")


def _drift(found: Json, kind: str) -> str | None:
    if not found[kind]:
        return None
    heading, fix, since, field = DRIFT[kind]
    rows = [
        [
            Toned(each["identifier"], "strong"),
            (each.get("holder") or each.get("runner") or "").partition(":")[2],
            relative(each[field]),
            wording.title(each),
        ]
        for each in found[kind]
    ]
    listed = table(["Key", "Who", since, "Title"], rows, "Title")
    return f"{paint(heading, 'warning')} {paint(f'(muster {fix})', 'muted')}\n{listed}"
