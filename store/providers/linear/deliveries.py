"""What became of each event: the decision, the chat, and how far its wake has got."""

from typing import Literal

import msgspec

from store.model.shape import Json, Shape, as_json, encode
from store.model.workflow import Wake
from store.providers.linear.activity import Kind
from store.providers.linear.webhooks import Hook
from store.tools.chats import Chats
from store.tools.context import Tx

Decision = Literal[
    "wake",
    "not_following",
    "identity_unavailable",
    "account_workspace_mismatch",
    "unattributed",
    "own_write",
    "actor_not_selected",
    "type_not_selected",
    "dropped",
]


class Delivery(Shape, kw_only=True):
    decision: Decision
    kind: Kind | None = None
    project_id: str | None = None
    project: str | None = None
    identifier: str | None = None
    routed_to: str | None = None
    """Its chat when it came. Another may take it in the end."""


def history(tx: Tx, limit: int, before: int | None) -> Json:
    """Newest first."""
    query = (
        "SELECT seq, id, received_at, body, delivery, wake_id FROM linear_events "
        "WHERE seq < ? ORDER BY seq DESC LIMIT ?"
    )
    rows = list(tx.db.execute(query, (before or 2**31 - 1, limit + 1)))
    chats, has_more = Chats(tx), len(rows) > limit
    return {
        "deliveries": [_entry(tx, chats, *row[1:]) for row in rows[:limit]],
        "pendingEventIds": [news["eventId"] for wake in backlog(tx) for news in wake.events],
        "hasNextPage": has_more,
        **({"cursor": str(rows[limit - 1][0])} if has_more else {}),
    }


def backlog(tx: Tx) -> list[Wake]:
    """Linear's wakes that no chat has taken."""
    waiting = tx.find(Wake, "waiting = 1 ORDER BY at, id")
    return [wake for wake in waiting if wake.source == "linear" and wake.offered_at is None]


def drop_backlog(tx: Tx) -> None:
    for wake in backlog(tx):
        tx.delete(wake)
        for news in wake.events:
            of_event = "FROM linear_events WHERE id = ?"
            if data := tx.db.value(f"SELECT delivery {of_event}", (news["eventId"],)):
                delivery = msgspec.json.decode(data, type=Delivery)
                delivery.decision = "dropped"
                tx.db.execute(
                    "UPDATE linear_events SET delivery = ?, wake_id = NULL, marks_at = NULL "
                    "WHERE id = ?",
                    (encode(delivery), news["eventId"]),
                )


def _entry(
    tx: Tx, chats: Chats, event_id: str, at: str, body: str, data: str | None, wake_id: str | None
) -> Json:
    hook = msgspec.json.decode(body, type=Hook)
    entry = {"eventId": event_id, "at": at, "type": hook.type, "action": hook.action}
    about = entry | {"actor": hook.actor and as_json(hook.actor), "decision": "undecided"}
    if data is None:
        return about
    delivery = msgspec.json.decode(data, type=Delivery)
    wake = tx.get(Wake, wake_id)
    progress = _progress(tx, chats, wake, delivery, event_id) if wake else {}
    return about | as_json(delivery) | progress


def _progress(tx: Tx, chats: Chats, wake: Wake, delivery: Delivery, event_id: str) -> Json:
    chat, route = chats.destination(wake), chats.route_of(wake)
    marks = tx.db.execute(
        "SELECT notification_id, state FROM linear_read_marks WHERE event_id = ?", (event_id,)
    )
    progress: Json = {
        "wakeId": wake.id,
        "chat": chat,
        "state": "received" if wake.received_at else "offered" if wake.offered_at else "pending",
        "offeredAt": wake.offered_at,
        "receivedAt": wake.received_at,
        "notifications": dict(marks),
    }
    if chat != delivery.routed_to:
        progress["resolution"] = "rerouted"
    elif wake.chat and (route != chat or chats.is_inactive(chat)):
        progress["resolution"] = "already_handled"
    return progress
