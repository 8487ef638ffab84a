"""Runs: attempts at an issue, what they cost, and the controls over them."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import UNSET, Meta

from store.db.database import Sql
from store.model.records import Issue
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.model.workflow import Run, RunStatus
from store.tools import issue_views, lookup, mailbox
from store.tools.context import Tx
from store.tools.leases import require_not_leased_to_another
from store.tools.paging import Paged
from store.tools.tool import (
    DIRECTORS,
    Amount,
    Count,
    Note,
    Opt,
    Ref,
    Write,
    assign,
    forbid,
    require,
    whole,
)


class SaveRun(Write, kw_only=True):
    """Start a run on `issueId`, or with `id` report its tokens and cost, or finish it."""

    id: Opt[Ref] = UNSET
    issue_id: Opt[Ref] = UNSET
    parent_run_id: Opt[Ref] = UNSET
    worktree: Opt[Annotated[str, Meta(max_length=4096)]] = UNSET
    branch: Opt[Annotated[str, Meta(max_length=256)]] = UNSET
    status: Opt[Literal["succeeded", "failed", "canceled"]] = UNSET
    tokens: Opt[Count] = UNSET
    cost_usd: Opt[Amount] = UNSET
    summary: Opt[Note] = UNSET

    def run(self, tx: Tx) -> Json:
        run = self._updated(tx, self.id) if self.id else self._started(tx)
        return run_view(tx, run)

    def _started(self, tx: Tx) -> Run:
        require(self, "a new run", "issueId")
        forbid(self, "when starting a run", "status", "tokens", "costUsd", "summary")
        issue = lookup.issue(tx, str(self.issue_id))
        require_not_leased_to_another(tx, issue)
        parent = lookup.by_id(tx, Run, self.parent_run_id) if self.parent_run_id else None
        if parent and (reason := blockage(tx, parent)):
            raise Refusal(f"no run starts under {parent.id}: {reason}", "run_blocked")
        earlier = tx.db.value("SELECT count(*) FROM runs WHERE issue_id = ?", (issue.id,))
        run = Run(
            id=tx.new_id(),
            issue_id=issue.id,
            identifier=issue.identifier,
            number=earlier + 1,
            parent_run_id=parent.id if parent else None,
            actor=tx.actor,
            started_at=tx.now,
        )
        assign(run, self, "worktree", "branch")
        tx.me()
        tx.put(run)
        tx.emit(issue, "run", run_id=run.id, to="active")
        return run

    def _updated(self, tx: Tx, run_id: str) -> Run:
        forbid(self, "with `id`", "issueId", "parentRunId")
        run = lookup.by_id(tx, Run, run_id)
        require_runner(tx, run)
        if self.status != "canceled" and (reason := blockage(tx, run)):
            raise run_blocked(reason)
        assign(run, self, "worktree", "branch", "tokens", "summary")
        if self.cost_usd is not UNSET:
            run.cost_usd = whole(self.cost_usd)
        if self.status and self.status != run.status:
            _end(tx, run, self.status)
            issue = lookup.issue(tx, run.issue_id)
            tx.emit(issue, "run", run_id=run.id, from_="active", to=run.status, body=run.summary)
        tx.put(run)
        return run


class ListRuns(Paged, kw_only=True):
    """List runs, newest first."""

    issue_id: Opt[Ref] = UNSET
    status: Opt[RunStatus] = UNSET

    def run(self, tx: Tx) -> Json:
        tests = [Sql("status = ?", (self.status,))] if self.status else []
        if self.issue_id:
            tests.append(Sql("issue_id = ?", (lookup.issue(tx, self.issue_id).id,)))
        return self.page_newest_first(
            tx, "runs", Run, tests, "started_at", lambda run: run_view(tx, run)
        )


class PostRunControl(Write, kw_only=True):
    """Steer, pause, resume or stop a run. The worker reads it; no process is touched."""

    offered_to = DIRECTORS

    run_id: Ref
    action: Literal["steer", "pause", "resume", "stop"]
    body: Opt[Note] = UNSET

    def run(self, tx: Tx) -> Json:
        if not tx.actor.directs_work:
            raise Refusal(
                "only the owner or the lead controls a run; end your own with save_run",
                "run_control_reserved",
            )
        run = lookup.by_id(tx, Run, self.run_id)
        # A pause outlives its run and holds the runs under it, so it can always be lifted.
        if not (self.action == "resume" and run.paused):
            _require_active(run)
        if self.action == "stop":
            _end(tx, run, "canceled")
        elif self.action != "steer":
            run.paused = self.action == "pause"
        tx.put(run)
        tx.emit(lookup.issue(tx, run.issue_id), self.action, run_id=run.id, body=self.body or None)
        return run_view(tx, run)


def run_view(tx: Tx, run: Run) -> Json:
    asks = issue_views.owner_asks(tx, run.issue_id, since=run.started_at)
    is_worker = run.actor.type == "agent-worker" and not run.actor.is_unnamed
    return as_json(run) | {
        "blocked": blockage(tx, run) is not None,
        "bundle": issue_views.bundle_view(tx, run),
        "ownerAsks": [ask for ask in asks if ask.get("runId") == run.id],
        "durationMs": issue_views.duration_ms(tx, run),
        "link": {"worker": run.actor.label, "model": run.actor.model} if is_worker else None,
    }


def run_of(tx: Tx, issue: Issue, run_id: str) -> Run:
    run = lookup.by_id(tx, Run, run_id)
    if run.issue_id != issue.id:
        raise Refusal(f"run {run.id} is on {run.identifier}, not {issue.identifier}")
    return run


def require_runner(tx: Tx, run: Run) -> None:
    if run.actor.key != tx.actor.key and not tx.actor.directs_work:
        raise Refusal(
            f"this run is {run.actor.label}'s; start your own with save_run",
            "run_owner_required",
        )


def blockage(tx: Tx, run: Run) -> str | None:
    """What holds the run up: its own pause or gates, or those of any run above it."""
    if reason := dead_end(tx, run):
        return reason
    for each in _with_parents(tx, run):
        if each.paused:
            return f"{_whose(run, each)} is paused, until the owner or the lead resumes it"
        if each.pending_gates:
            unapproved = "is at a gate that the owner has not approved (see wait_for_answer)"
            return f"{_whose(run, each)} {unapproved}"
    return None


def dead_end(tx: Tx, run: Run) -> str | None:
    """A gate that was declined or withdrawn never opens, whatever is approved later."""
    for each in (each for each in _with_parents(tx, run) if each.pending_gates):
        waiting = {ask.event_id for ask in mailbox.pending(tx, each.issue_id)}
        if not waiting.issuperset(each.pending_gates):
            advice = "end it, start a new run and ask again"
            return f"{_whose(run, each)} was not approved at a gate, for good: {advice}"
    return None


def run_blocked(reason: str) -> Refusal:
    return Refusal(f"{reason}; it can still be canceled", "run_blocked")


def _whose(run: Run, held: Run) -> str:
    return "the run" if held is run else f"its parent run {held.id}"


def _with_parents(tx: Tx, run: Run | None) -> Iterator[Run]:
    while run:
        yield run
        run = tx.get(Run, run.parent_run_id)


def _require_active(run: Run) -> None:
    if run.status != "active":
        raise Refusal(f"this run has already ended as {run.status}; start another with save_run")


def _end(tx: Tx, run: Run, status: RunStatus) -> None:
    """Its gates stay shut, so that cancelling a run never frees the runs under it."""
    _require_active(run)
    run.status, run.ended_at = status, tx.now
    for ask in mailbox.pending(tx, run.issue_id):
        if ask.event_id in run.pending_gates:
            mailbox.withdraw(tx, ask, f"the run was {status}")
