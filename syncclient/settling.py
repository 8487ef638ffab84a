"""Finds out by receipt what came of edits whose commits the pool will never see."""

import msgspec

from store.model.ledger import Receipt
from store.model.refusals import Refusal
from syncclient.entry import PENDING, Entry, State
from syncclient.pool import PoolState
from syncclient.prediction import rebasing
from syncclient.remote import Remote
from syncclient.replica import Replica

Receipts = dict[str, Receipt | None]

_UNDECIDED: tuple[State, ...] = (*PENDING, "held")
_AT_STAKE: tuple[State, ...] = (*_UNDECIDED, "refused", "retired")

_LOST = ("lost", "it was applied, but the store has since been put back to before it")
_REPLACED = ("store_replaced", "the store was replaced or put back after this edit was made")


def before_bootstrap(replica: Replica, remote: Remote, *, history_changed: bool) -> Receipts:
    return _receipts(remote, replica.entries(_AT_STAKE if history_changed else _UNDECIDED))


def after_bootstrap(
    replica: Replica, state: PoolState, receipts: Receipts, *, history_changed: bool
) -> None:
    """Call it in the transaction that loads the records, before pending edits are predicted."""
    outbox = replica.outbox
    for entry in outbox.entries(_AT_STAKE if history_changed else _UNDECIDED):
        receipt = receipts.get(entry.key)
        if _is_covered(receipt, state):
            outbox.retire(entry)
        elif receipt and receipt.state == "applied":
            entry.state = "applied"
            outbox.save(entry)
        elif entry.state in ("held", "refused"):
            continue
        elif history_changed and entry.actor.key == state.actor_key:
            was_done = entry.state in ("applied", "retired")
            outbox.hold(entry, *(_LOST if was_done else _REPLACED))
        elif receipt:
            refusal = Refusal(receipt.detail or "", receipt.reason, **receipt.extra)
            outbox.note_refused(entry.key, refusal)


def _receipts(remote: Remote, entries: list[Entry]) -> Receipts:
    """What the store knows of each that was ever sent, by key."""
    keys = [entry.key for entry in entries if entry.attempts]
    replies = {key: remote.call("get_write_receipt", {"idempotencyKey": key}) for key in keys}
    return {
        key: None if reply["state"] == "unknown" else msgspec.convert(reply, Receipt)
        for key, reply in replies.items()
    }


def unseen(replica: Replica, remote: Remote, acknowledged: set[str]) -> None:
    """The store said that these applied, yet no commit since has carried their keys.

    Either a bootstrap holds the effect already, or the store was put back and needs it again.
    """
    waiting = [entry for entry in replica.entries(["applied"]) if entry.key in acknowledged]
    receipts = _receipts(remote, waiting)
    if not receipts:
        return
    with replica.changing() as state, rebasing(replica.db, state):
        for key, receipt in receipts.items():
            if not (entry := replica.outbox.with_key(key)) or entry.state != "applied":
                continue
            if _is_covered(receipt, state):
                replica.outbox.retire(entry)
            else:
                replica.outbox.requeue(entry, new_key=False)


def _is_covered(receipt: Receipt | None, state: PoolState) -> bool:
    return receipt is not None and receipt.state == "applied" and receipt.sync_id <= state.cursor
