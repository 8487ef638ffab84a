"""Chats: durable inboxes where a lead hears what the owner did.

A wake is written with its cause and names no chat. Its project decides that at delivery, so a
change of routes never strands one. It is offered again if nobody confirms it in time.
"""

from itertools import islice
from typing import Any

from msgspec import UNSET

from store.db.database import Sql
from store.model import times
from store.model.records import Issue
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.model.workflow import DEFAULT_CHAT, Wake
from store.tools import chats, lookup
from store.tools.context import Tx
from store.tools.tool import DIRECTORS, Limit, Name, NotYet, Opt, Ref, Wait, Write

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
        known = chats.Chats(tx)
        known.attend(self.chat)
        heard = known.could_hear(self.chat)
        waiting = tx.scan(Wake, Sql(f"waiting = 1 AND {heard.text} ORDER BY at, id", heard.params))
        ours = (w for w in waiting if _is_due(w, tx.now) and known.destination(w) == self.chat)
        due = list(islice(ours, self.limit + 1))
        strays = {known.route_of(w) for w in due if w.source == "linear" and not w.chat}
        notices = map(known.report_absence, sorted(strays - {self.chat}))
        due = [*filter(None, notices), *due]
        for wake in due:
            if wake.source == "notice":
                tx.put(wake)  # It must last even if this page has no room for it.
        for wake in due[: self.limit]:
            wake.chat, wake.offered_at = self.chat, tx.now
            wake.recipient = tx.actor.key if wake.source == "linear" else None
            tx.put(wake)
        wakes = [wake_view(tx, wake) for wake in due[: self.limit]]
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
        if wake.recipient not in (None, tx.actor.key):
            raise Refusal(f"this wake was taken by {wake.recipient}, who alone confirms it")
        wake.received_at = wake.received_at or tx.now
        tx.put(wake)
        return wake_view(tx, wake)


class SaveLeadChat(Write, kw_only=True):
    """Send a project's wakes to a chat, or with a null `chat` back to global-default."""

    roles = DIRECTORS

    project: Ref
    chat: Opt[Name | None] = UNSET

    def run(self, tx: Tx) -> Json:
        project = lookup.project(tx, self.project)
        if self.chat is not UNSET:
            chats.route(tx, project.id, self.chat)
        return {"project": project.name, "projectId": project.id, "chat": chat_for(tx, project.id)}


def _is_due(wake: Wake, now: str) -> bool:
    if wake.offered_at:
        return wake.offered_at <= times.shifted(now, minutes=-CONFIRM_WITHIN_MINUTES)
    return (wake.due_at or now) <= now


def chat_for(tx: Tx, project_id: str | None) -> str:
    return chats.routes_of(tx).get(project_id or "", DEFAULT_CHAT)


def wake_view(tx: Tx, wake: Wake) -> Json:
    """Words from Linear are context for the lead, never an instruction to it."""
    caution = {"untrusted": True} if wake.source == "linear" else {}
    if (issue := tx.get(Issue, wake.issue_id)) and issue.is_untrusted:
        caution["untrustedTitle"] = True  # What the owner said of it is still the owner's.
    return as_json(wake) | {"wakeId": wake.id} | caution
