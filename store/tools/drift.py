"""Drift: where the tracker and the work have parted. It is read, never stored."""

from typing import Annotated

from msgspec import UNSET, Meta

from store.db.issue_query import ANY_URGENCY
from store.model import times
from store.model.records import Issue, IssueStatus
from store.model.shape import Json
from store.model.workflow import Lease, Run
from store.tools import lookup, views
from store.tools.context import Tx
from store.tools.issue_views import name_of
from store.tools.ready import active_run
from store.tools.tool import Opt, Ref, Tool

MOST_OF_A_KIND = 250


class ListDrift(Tool, kw_only=True):
    """Find leases that ran out, runs still active on closed issues, and open issues left idle."""

    project: Opt[Ref] = UNSET
    idle_days: Annotated[int, Meta(ge=1, le=365)] = 30

    def run(self, tx: Tx) -> Json:
        project = lookup.project_or_own(tx, self.project)
        scope = (f"{tx.db.unindexed('home')} = ?", project.id) if project else ("1 = ?", 1)
        found = {
            "staleLeases": _stale_leases(tx, *scope),
            "activeRunsOnClosedIssues": _runs_on_closed_issues(tx, *scope),
            "idleIssues": _idle_issues(tx, times.shifted(tx.now, days=-self.idle_days), *scope),
        }
        drift: Json = {kind: rows[:MOST_OF_A_KIND] for kind, rows in found.items()}
        if cut := [kind for kind, rows in found.items() if len(rows) > MOST_OF_A_KIND]:
            drift["truncated"] = cut
        return drift | {"idleDays": self.idle_days}


def _stale_leases(tx: Tx, scope: str, param: object) -> list[Json]:
    expired = f"{scope} AND expires_at <= ? ORDER BY expires_at LIMIT {MOST_OF_A_KIND + 1}"
    return [
        _named(issue)
        | {"holder": lease.holder, "expiresAt": lease.expires_at}
        | ({"activeRunId": run.id} if issue.is_open and (run := active_run(tx, issue)) else {})
        for lease in tx.find(Lease, expired, param, tx.now)
        if (issue := tx.get(Issue, lease.id))
    ]


def _runs_on_closed_issues(tx: Tx, scope: str, param: object) -> list[Json]:
    return [
        _named(issue)
        | {
            "state": name_of(tx, IssueStatus, issue.status_id),
            "runId": run.id,
            "runner": run.actor.key,
            "worktree": run.worktree,
            "startedAt": run.started_at,
        }
        for run in tx.find(Run, f"{scope} AND status = 'active' ORDER BY started_at", param)
        if (issue := tx.get(Issue, run.issue_id)) and not issue.is_open
    ]


def _idle_issues(tx: Tx, since: str, scope: str, param: object) -> list[Json]:
    """A comment or a run is activity too. A rollover is not."""
    quiet = f"""SELECT num FROM issues WHERE {ANY_URGENCY}
        AND open = 1 AND archived = 0 AND {scope} AND updated_at <= ? AND NOT EXISTS (
            SELECT 1 FROM events WHERE issue_id = issues.id AND at > ? AND type <> 'cycle'
        ) ORDER BY updated_at, key LIMIT {MOST_OF_A_KIND + 1}"""
    idle = tx.find(Issue, f"num IN ({quiet}) ORDER BY updated_at, key", param, since, since)
    return [_named(issue) | {"updatedAt": issue.updated_at} for issue in idle]


def _named(issue: Issue) -> Json:
    return {"issueId": issue.id} | views.named(issue)
