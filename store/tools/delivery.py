"""How an issue moves from reported to owner-verified. Every route that moves one comes here.

    reported → accepted → landed → delivered → owner-verified

Anyone who writes may move an issue forward as far as landed. Past that it needs a bundle of
evidence that someone independent has checked. Only the owner verifies, or moves an issue back.
"""

from msgspec import UNSET

from store.model.records import STAGES, Category, Issue, IssueStatus, Stage
from store.model.refusals import Refusal
from store.model.workflow import Event
from store.tools import lookup, mailbox, proof
from store.tools.context import Tx
from store.tools.issue_views import name_of
from store.tools.tool import Opt

CATEGORY_OF: dict[Stage, Category] = {
    "reported": "unstarted",
    "accepted": "started",
    "landed": "started",
    "delivered": "started",
    "owner-verified": "completed",
}

LANDED = STAGES.index("landed")


def stage_of(issue: Issue) -> Stage:
    """An imported issue has no stage of its own, so its status stands in."""
    if issue.stage:
        return issue.stage
    if issue.status_type == "completed":
        return "owner-verified"
    return "accepted" if issue.status_type == "started" else "reported"


def is_past_landed(stage: Stage | None) -> bool:
    return stage is not None and STAGES.index(stage) > LANDED


def status_for(tx: Tx, stage: Stage) -> IssueStatus:
    """The status bound to the stage, or else the first of its category."""
    every = lookup.statuses(tx, IssueStatus)
    bound = [status for status in every if status.stage == stage]
    return (bound or [status for status in every if status.type == CATEGORY_OF[stage]])[0]


def opening_status(tx: Tx, reference: Opt[str]) -> IssueStatus:
    status = lookup.status(tx, IssueStatus, reference) if reference else status_for(tx, "reported")
    if status.type == "completed" or is_past_landed(status.stage):
        raise Refusal(
            f"an issue cannot start as {status.name}; create it, attach proof with "
            "save_evidence_bundle, and the owner verifies it",
            "evidence_bundle_required",
        )
    if status.type == "duplicate":
        raise Refusal(f"an issue cannot start as {status.name}; create it with `duplicateOf` first")
    return status


def set_status(tx: Tx, issue: Issue, status: IssueStatus, seen_bundle: Opt[str | None]) -> None:
    """Move the issue by naming a status. The caller saves it."""
    if status.id == issue.status_id:
        proof.require_seen(tx, issue, seen_bundle)
        return
    move(tx, issue, _stage_implied(tx, issue, status), status, seen_bundle=seen_bundle)


def _stage_implied(tx: Tx, issue: Issue, status: IssueStatus) -> Stage:
    current = stage_of(issue)
    if status.stage:
        return status.stage
    if status.type == "completed":
        return "owner-verified"
    if status.type in ("backlog", "unstarted"):
        # An agent may put down work that it only accepted. Anything further on is a move back.
        return current if current == "accepted" and not tx.actor.is_human else "reported"
    if current == "owner-verified":
        return "accepted"
    return current


def move(
    tx: Tx,
    issue: Issue,
    stage: Stage,
    status: IssueStatus | None = None,
    *,
    body: str | None = None,
    seen_bundle: Opt[str | None] = UNSET,
) -> None:
    """Move the issue to a stage, and to `status` or the stage's own. The caller saves it."""
    status = status or status_for(tx, stage)
    old_stage, old_status = stage_of(issue), name_of(tx, IssueStatus, issue.status_id)
    step = STAGES.index(stage) - STAGES.index(old_stage)
    reopens = not issue.is_open and status.type in ("backlog", "unstarted", "started")
    _require_owner_where_due(tx, issue, status, step)
    proof.require_seen(tx, issue, seen_bundle)
    if step > 0 and stage == "owner-verified":
        proof.accept_as_owner(tx, issue, has_seen=seen_bundle is not UNSET)
    if step and is_past_landed(stage) and (step > 0 or issue.stage is None):
        proof.require_checked(tx, issue, stage)

    changes_status = status.id != issue.status_id
    issue.status_id, issue.status_type = status.id, status.type
    if step or (issue.stage is None and status.stage):
        issue.stage = stage
    note_dates(tx, issue)
    if changes_status:
        tx.emit(issue, "state", from_=old_status, to=status.name)
    if step or reopens:
        kind = "reopened" if step < 0 or reopens else "stage"
        kind = "verified" if stage == "owner-verified" else kind
        tx.emit(issue, kind, from_=old_stage, to=stage, body=body, status=status.name)
    if not issue.is_open or STAGES.index(stage) < LANDED:
        mailbox.withdraw_check(tx, issue, f"{issue.identifier} moved to {status.name}")
    elif STAGES.index(old_stage) < LANDED or reopens:
        ask_for_check_if_landed(tx, issue)


def _require_owner_where_due(tx: Tx, issue: Issue, status: IssueStatus, step: int) -> None:
    if tx.actor.is_human:
        return
    key = issue.identifier
    if status.type == "completed":
        advice = [proof.what_is_missing(tx, issue) or "it has checked proof"]
        if STAGES.index(stage_of(issue)) < LANDED:
            advice.append("post_issue_event with stage=landed asks the owner to check it")
        elif tx.actor.speaks_for_owner:
            advice.append("a device answers its verify ask with input_answer")
        else:
            advice.append("the verdict is the owner's")
        detail = f"only the owner completes {key}; {'; '.join(advice)}"
    elif step < 0 or (not issue.is_open and _closed_by_owner(tx, issue)):
        detail = f"only the owner reopens {key} or moves it back; ask with post_issue_ask"
    else:
        return
    raise Refusal(detail, "owner_verification_required")


def _closed_by_owner(tx: Tx, issue: Issue) -> bool:
    """An agent may take back the fleet's own cancellation, but not the owner's.

    Nor may it close the issue another way, which would make the cancellation its own.
    """
    closing = tx.first(Event, "issue_id = ? AND type = 'state' ORDER BY seq DESC", issue.id)
    actor = closing.actor if closing else issue.created_by_actor
    return actor is None or actor.speaks_for_owner


def note_dates(tx: Tx, issue: Issue) -> None:
    kind = issue.status_type
    issue.started_at = issue.started_at or (tx.now if kind == "started" else None)
    issue.completed_at = (issue.completed_at or tx.now) if kind == "completed" else None
    was_dropped = kind in ("canceled", "duplicate")
    issue.canceled_at = (issue.canceled_at or tx.now) if was_dropped else None


def ask_for_check_if_landed(tx: Tx, issue: Issue) -> None:
    if issue.stage in ("landed", "delivered") and not mailbox.pending_check(tx, issue):
        mailbox.raise_ask(tx, issue, "verify", f"Check it works: {issue.identifier} {issue.title}")
