"""Each kind of drift: how it is told, and what mends it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rich.text import Text

from app.tui.issues.look import status_icon, title_of, usual_key_width
from app.tui.text import ago, columns, one_line, relative
from app.tui.widgets.keyed_rows import drawing
from app.tui.widgets.rows import Row
from store.model.records import Issue
from store.model.shape import Json
from store.model.workflow import Lease, Run
from store.tools.context import Tx
from store.tools.ready import active_run

Kind = Literal["staleLeases", "activeRunsOnClosedIssues", "idleIssues"]

KINDS: dict[Kind, tuple[str, str]] = {
    # The heading, and what the fix does.
    "staleLeases": ("Leases that ran out", "releases it"),
    "activeRunsOnClosedIssues": ("Runs on closed issues", "stops it"),
    "idleIssues": ("Idle for {idleDays} days", "cancels it"),
}


class Case(NamedTuple):
    kind: Kind
    issue: Issue
    run_id: str | None
    remark: str
    """For the end of its row."""
    explanation: str
    is_still_run: bool = False
    """Whether a run would keep the issue out of the queue, once its lease is released."""


def key_of(kind: Kind, found: Json) -> str:
    return f"{kind}:{found.get('runId') or found['issueId']}"


def case_rows(tx: Tx, keys: list[str]) -> Iterator[Row]:
    """Those that still hold, for the search that found them may be a moment old."""
    room, ids = usual_key_width(tx), [key.partition(":")[2] for key in keys]
    for model in (Issue, Lease):
        tx.find_many(model, ids)  # In one query each, for the readers to find.
    for key in keys:
        kind, _, record_id = key.partition(":")
        if case := _READERS[kind](tx, record_id):
            yield Row(key, drawing(_draw, case, room), case)


def _stale_lease(tx: Tx, issue_id: str) -> Case | None:
    lease, issue = tx.get(Lease, issue_id), tx.get(Issue, issue_id)
    if not (lease and issue) or lease.is_live(tx.now):
        return None
    name = one_line(lease.actor.label)
    words = f"{name}'s lease ran out {relative(lease.expires_at, tx.now)}, and was never released."
    remark = f"{name}{ago(lease.expires_at, tx.now):>5}"
    if is_still_run := issue.is_open and bool(active_run(tx, issue)):
        words += " A run is still active: if its worker is gone, stop it on the Ready screen."
    return Case("staleLeases", issue, None, remark, words, is_still_run)


def _run_on_closed_issue(tx: Tx, run_id: str) -> Case | None:
    run = tx.get(Run, run_id)
    issue = tx.get(Issue, run.issue_id) if run else None
    if not (run and issue and run.status == "active" and not issue.is_open):
        return None
    name = one_line(run.actor.label)
    where = f" in {one_line(run.worktree)}" if run.worktree else ""
    words = f"The issue is {issue.status_type}, but {name}'s run{where} is still active."
    remark = f"{name}{ago(run.started_at, tx.now):>5}"
    return Case("activeRunsOnClosedIssues", issue, run.id, remark, words)


def _idle_issue(tx: Tx, issue_id: str) -> Case | None:
    issue = tx.get(Issue, issue_id)
    if not (issue and issue.is_open):
        return None
    words = f"It was last edited {relative(issue.updated_at, tx.now)}."
    return Case("idleIssues", issue, None, ago(issue.updated_at, tx.now), words)


_READERS = {
    "staleLeases": _stale_lease,
    "activeRunsOnClosedIssues": _run_on_closed_issue,
    "idleIssues": _idle_issue,
}


def _draw(case: Case, room: int, width: int) -> Text:
    issue = case.issue
    key = f" {one_line(issue.identifier):{room}} ", "muted"
    left = Text.assemble(status_icon(issue.status_type, issue.stage), key, title_of(issue))
    return columns(width, left, Text(case.remark, "faint"))
