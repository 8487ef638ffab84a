"""The completion gate: evidence that someone other than its author has checked."""

from msgspec import UNSET

from store.model.records import Issue, Stage
from store.model.refusals import Refusal
from store.model.workflow import Bundle, Check, Event, Reference, Run
from store.tools.context import Tx
from store.tools.issue_views import current_bundle
from store.tools.tool import Opt

CHORE_GAP = "no evidence attached"


def attach(
    tx: Tx, issue: Issue, run: Run | None, references: list[Reference], gaps: list[str]
) -> Bundle:
    bundle = Bundle(
        id=tx.new_id(),
        issue_id=issue.id,
        run_id=run.id if run else None,
        references=references,
        gaps=gaps,
        actor=tx.actor,
        at=tx.now,
    )
    tx.put(bundle)
    tx.emit(issue, "bundle", bundle_id=bundle.id, run_id=bundle.run_id)
    return bundle


def check(tx: Tx, issue: Issue, bundle: Bundle, body: str | None = None) -> None:
    if not tx.actor.is_human and (conflict := _lack_of_independence(tx, issue, bundle)):
        raise Refusal(
            f"{conflict}; another named worker, the lead or the owner must call post_bundle_check",
            "bundle_self_check",
        )
    event = tx.emit(issue, "bundle_checked", bundle_id=bundle.id, run_id=bundle.run_id, body=body)
    bundle.checked = Check(tx.actor, tx.now, event.id)
    tx.put(bundle)


def _lack_of_independence(tx: Tx, issue: Issue, bundle: Bundle) -> str | None:
    me = tx.actor.key
    if tx.actor.is_unnamed:
        return "an unnamed worker cannot show that it did not do the work (name one with --as)"
    if bundle.actor.key == me:
        return "you published this bundle"
    if any(run.actor.key == me for run in tx.find(Run, "issue_id = ?", issue.id)):
        return f"you ran the work on {issue.identifier}"
    reports = "issue_id = ? AND type IN ('action', 'result', 'stage')"
    for event in tx.find(Event, reports, issue.id):
        did_work = event.type in ("action", "result") or event.to == "landed"
        if did_work and event.actor.key == me and event.via is None:
            return f"you reported the work on {issue.identifier}"
    return None


def _evidence(tx: Tx, issue: Issue) -> Bundle | None:
    """A chore's empty bundle, left over after a reopening, proves nothing for an agent."""
    bundle = current_bundle(tx, issue)
    return bundle if bundle and (bundle.references or tx.actor.is_human) else None


def what_is_missing(tx: Tx, issue: Issue) -> str | None:
    bundle = _evidence(tx, issue)
    if bundle is None and tx.first(Bundle, "issue_id = ? AND subject_id <> issue_id", issue.id):
        return "it has no evidence but a run's: call save_evidence_bundle again without `runId`"
    if bundle is None:
        return "it has no evidence: attach some with evidence_push and save_evidence_bundle"
    if bundle.checked is None:
        return (
            f"its bundle {bundle.id} is unchecked: "
            "someone who did not do the work must call post_bundle_check"
        )
    return None


def require_checked(tx: Tx, issue: Issue, stage: Stage) -> None:
    if missing := what_is_missing(tx, issue):
        has_bundle = _evidence(tx, issue) is not None
        if has_bundle and tx.actor.is_human:
            missing += " (or answer its verify ask, or complete it with that id as `ifBundle`)"
        raise Refusal(
            f"{issue.identifier} cannot be {stage}; {missing}",
            "bundle_check_required" if has_bundle else "evidence_bundle_required",
        )


def require_seen(tx: Tx, issue: Issue, seen_bundle: Opt[str | None]) -> None:
    """Nobody verifies work unseen."""
    if seen_bundle is UNSET:
        return
    bundle = current_bundle(tx, issue)
    current = bundle.id if bundle else None
    if seen_bundle != current:
        raise Refusal(
            f"the evidence for {issue.identifier} has changed since you looked "
            f"(its bundle is now {current}); look again before you verify it",
            "bundle_superseded",
        )


def accept_as_owner(tx: Tx, issue: Issue, *, has_seen: bool) -> None:
    """The owner's verdict is a check of the bundle that they saw, and a chore needs no evidence."""
    bundle = current_bundle(tx, issue)
    if bundle is None:
        check(tx, issue, attach(tx, issue, None, [], [CHORE_GAP]))
    elif has_seen and bundle.checked is None:
        check(tx, issue, bundle)
