"""Chats: durable inboxes where a lead hears what the owner did.

A wake is written with its cause and names no chat. Its project decides that at delivery, so a
change of routes never strands one. It is offered again if nobody confirms it in time.
"""

from typing import Any

from msgspec import UNSET

from store.db import settings
from store.model import times
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.model.workflow import DEFAULT_CHAT, Wake
from store.tools import lookup
from store.tools.context import Tx
from store.tools.tool import DIRECTORS, Limit, Name, NotYet, Opt, Ref, Wait, Write

ROUTES = "lead_chats"
CONFIRM_WITHIN_MINUTES = 5


class WaitForWake(Wait, kw_only=True):
    """Wait on a chat for the owner's activity and answers. Confirm each wake once it is handled."""

    roles = DIRECTORS

    chat: Name = DEFAULT_CHAT
    limit: Limit = 20

    @property
    def needs_lock(self) -> bool:
        return True

    def run(self, tx: Tx) -> Any:
        routes, due = routes_of(tx), []
        overdue = times.shifted(tx.now, minutes=-CONFIRM_WITHIN_MINUTES)
        for wake in tx.find(Wake, "waiting = 1 ORDER BY at, id"):
            is_free = wake.offered_at is None or wake.offered_at <= overdue
            if is_free and routes.get(wake.project_id or "", DEFAULT_CHAT) == self.chat:
                due.append(wake)
        for wake in due[: self.limit]:
            wake.chat, wake.offered_at = self.chat, tx.now
            tx.put(wake)
        wakes = [wake_view(wake) for wake in due[: self.limit]]
        result = {"chat": self.chat, "wakes": wakes, "hasMore": len(due) > self.limit}
        return result if wakes else NotYet(result, self)


class ConfirmWake(Write, kw_only=True):
    """Confirm that this chat received a wake, so that it is never offered again."""

    roles = DIRECTORS
    stands_alone = True

    wake_id: Ref
    chat: Name = DEFAULT_CHAT

    def run(self, tx: Tx) -> Json:
        wake = lookup.by_id(tx, Wake, self.wake_id)
        if wake.chat != self.chat:
            where = f"to `{wake.chat}`" if wake.chat else "to no chat yet"
            raise Refusal(f"this wake was offered {where}; only that chat confirms it")
        wake.received_at = wake.received_at or tx.now
        tx.put(wake)
        return wake_view(wake)


class SaveLeadChat(Write, kw_only=True):
    """Send a project's wakes to a chat, or with a null `chat` back to global-default."""

    roles = DIRECTORS

    project: Ref
    chat: Opt[Name | None] = UNSET

    def run(self, tx: Tx) -> Json:
        project, routes = lookup.project(tx, self.project), routes_of(tx)
        if self.chat is not UNSET:
            routes.pop(project.id, None)
            settings.write(tx.db, ROUTES, routes | ({project.id: self.chat} if self.chat else {}))
        return {"project": project.name, "projectId": project.id, "chat": chat_for(tx, project.id)}


def routes_of(tx: Tx) -> dict[str, str]:
    """Project id → its lead chat."""
    return settings.read(tx.db, ROUTES, dict[str, str], {})


def chat_for(tx: Tx, project_id: str | None) -> str:
    return routes_of(tx).get(project_id or "", DEFAULT_CHAT)


def wake_view(wake: Wake) -> Json:
    return as_json(wake) | {"wakeId": wake.id}
