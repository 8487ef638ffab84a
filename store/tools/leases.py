"""Leases: one worker on an issue at a time, for a while. They expire with no timer."""

from typing import Annotated

from msgspec import UNSET, Meta

from store.model import limits, times
from store.model.records import Issue
from store.model.refusals import Refusal
from store.model.shape import Json
from store.model.workflow import Lease
from store.tools import issue_views, lookup, ready
from store.tools.context import Tx
from store.tools.issue_views import live_lease
from store.tools.tool import Opt, Ref, Write, forbid

Minutes = Annotated[int, Meta(ge=1, le=limits.LEASE_MINUTES)]
DEFAULT_MINUTES = 30


class SaveLease(Write, kw_only=True):
    """Take, renew or release the lease on an issue. `leaseAction` says which happened."""

    issue_id: Ref
    ttl_minutes: Opt[Minutes] = UNSET
    release: Opt[bool] = UNSET

    def run(self, tx: Tx) -> Json:
        if self.release:
            forbid(self, "with `release`", "ttlMinutes")
        issue = lookup.issue(tx, self.issue_id)
        action = _release(tx, issue) if self.release else _hold(tx, issue, self.ttl_minutes)
        return issue_views.full(tx, issue) | {"leaseAction": action}


class ClaimNextIssue(Write, kw_only=True):
    """Lease the head of the ready queue, or `issueId`, in one step. No two callers get the same."""

    project: Opt[Ref] = UNSET
    issue_id: Opt[Ref] = UNSET
    ttl_minutes: Opt[Minutes] = UNSET

    def run(self, tx: Tx) -> Json:
        if self.issue_id:
            forbid(self, "with `issueId`", "project")
            issue = lookup.issue(tx, self.issue_id)
            if lease := live_lease(tx, issue):
                raise _held(tx, issue, lease)
            if obstacle := ready.obstacle(tx, issue):
                raise Refusal(
                    f"{issue.identifier} is not ready: {obstacle}; save_lease takes it anyway"
                )
        else:
            project = lookup.project_or_own(tx, self.project)
            head = next(ready.queue(tx, project), None)
            if head is None:
                where = f" in the project {project.name}" if project else ""
                raise Refusal(f"nothing is ready{where}; wait with list_changes, then claim again")
            issue = head.issue
        action = _hold(tx, issue, self.ttl_minutes)
        return issue_views.full(tx, issue) | {"leaseAction": action}


def require_not_leased_to_another(tx: Tx, issue: Issue) -> None:
    lease = live_lease(tx, issue)
    if lease and lease.holder != tx.actor.key:
        raise _held(tx, issue, lease)


def _hold(tx: Tx, issue: Issue, minutes: Opt[int]) -> str:
    require_not_leased_to_another(tx, issue)
    if not issue.is_open:
        raise Refusal(f"{issue.identifier} is {issue.status_type}; only open issues are leased")
    expires_at = times.shifted(tx.now, minutes=minutes or DEFAULT_MINUTES)
    if mine := live_lease(tx, issue):
        mine.expires_at = expires_at
        tx.put(mine)
        return "renewed"
    expired, holder = tx.get(Lease, issue.id), tx.actor.key
    tx.me()
    tx.put(
        Lease(id=issue.id, holder=holder, actor=tx.actor, acquired_at=tx.now, expires_at=expires_at)
    )
    tx.emit(issue, "lease", from_=expired.holder if expired else None, to=holder)
    return "acquired"


def _release(tx: Tx, issue: Issue) -> str:
    lease = tx.get(Lease, issue.id)
    if lease is None:
        return "none"
    if not tx.actor.directs_work:
        require_not_leased_to_another(tx, issue)
    tx.delete(lease)
    tx.emit(issue, "lease", from_=lease.holder)
    return "released"


def _held(tx: Tx, issue: Issue, lease: Lease) -> Refusal:
    if lease.holder == tx.actor.key:
        advice = "save_lease renews it"
    elif tx.actor.directs_work:
        advice = "save_lease with `release` frees it"
    else:
        advice = "claim_next_issue finds other work"
    return Refusal(
        f"{issue.identifier} is leased to {lease.actor.label} ({lease.holder}) "
        f"until {lease.expires_at}; {advice}",
        "lease_held",
    )
