"""Puts questions in the owner's mailbox, and takes out those that no longer apply."""

from store.model.records import Issue
from store.model.workflow import Ask, AskPurpose, Event, Gate, Option, Run
from store.tools.context import Tx

OPTIONS: dict[AskPurpose, tuple[Option, Option]] = {
    "verify": (Option("it_works", "It works"), Option("send_back", "Send it back")),
    "gate": (Option("approve", "Approve"), Option("decline", "Decline")),
    "decision": (Option("proceed", "Proceed"), Option("revise", "Revise")),
}


def raise_ask(
    tx: Tx,
    issue: Issue,
    purpose: AskPurpose,
    prompt: str,
    run: Run | None = None,
    gate: Gate | None = None,
) -> Event:
    request_id, run_id = tx.new_id(), run.id if run else None
    links = {"purpose": purpose, "request_id": request_id, "run_id": run_id, "gate": gate}
    event = tx.emit(issue, "ask", via="owner_ask", body=prompt, **links)
    tx.put(
        Ask(
            id=request_id,
            issue_id=issue.id,
            identifier=issue.identifier,
            event_id=event.id,
            origin_run_id=run_id,
            purpose=purpose,
            prompt=prompt,
            options=list(OPTIONS[purpose]),
            gate=gate,
            actor=tx.actor,
            created_at=tx.now,
        )
    )
    return event


def pending(tx: Tx, issue_id: str) -> list[Ask]:
    where = f"issue_id = ? AND {tx.db.unindexed('status')} = 'pending' ORDER BY created_at, id"
    return tx.find(Ask, where, issue_id)


def pending_check(tx: Tx, issue: Issue) -> Ask | None:
    return next((ask for ask in pending(tx, issue.id) if ask.purpose == "verify"), None)


def withdraw_check(tx: Tx, issue: Issue, reason: str) -> None:
    if ask := pending_check(tx, issue):
        withdraw(tx, ask, reason)


def withdraw(tx: Tx, ask: Ask, reason: str) -> None:
    ask.status, ask.reason, ask.resolved_at = "cancelled", reason, tx.now
    ask.resolved_by = {"kind": "service", "id": "muster"}
    tx.put(ask)
