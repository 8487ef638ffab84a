"""Which chat hears a wake, and whether anyone is listening there."""

from store.db import settings
from store.db.database import Sql, one_of
from store.model import times
from store.model.shape import Json, Shape
from store.model.workflow import DEFAULT_CHAT, Wake
from store.tools.context import Tx

ROUTES = "lead_chats"
LINEAR_CHAT = "linear_chat"
"""The setting that names the chat for Linear's activity outside any project."""
RECEIVERS = "chat_receivers"
MISSING_AFTER_MINUTES = 15


class Receiver(Shape):
    expected_at: str
    """When someone last waited on the chat, or a route to it was saved."""
    reported: bool = False
    """Whether the default chat has been told of this absence."""


class Chats:
    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self.routes = routes_of(tx)
        self.linear_chat = settings.read(tx.db, LINEAR_CHAT, str, DEFAULT_CHAT)
        self._receivers = settings.read(tx.db, RECEIVERS, dict[str, Receiver], {})
        self._long_ago = times.shifted(tx.now, minutes=-MISSING_AFTER_MINUTES)

    @property
    def in_use(self) -> list[str]:
        return sorted({DEFAULT_CHAT, self.linear_chat, *self.routes.values()})

    def route_of(self, wake: Wake) -> str:
        if wake.source == "linear" and wake.project_id is None:
            return self.linear_chat
        return self.routes.get(wake.project_id or "", DEFAULT_CHAT)

    def destination(self, wake: Wake) -> str:
        """Linear's activity leaves a chat that nobody attends, unless that chat has taken it."""
        route = self.route_of(wake)
        if wake.source != "linear":
            return route
        return wake.chat or (DEFAULT_CHAT if self.is_inactive(route) else route)

    def could_hear(self, chat: str) -> Sql:
        """Rules out the wakes whose project alone sends them elsewhere, without reading them."""
        is_default = chat == DEFAULT_CHAT
        listed = [each for each, name in self.routes.items() if (name == chat) != is_default]
        among = one_of("project_id", listed)
        return Sql(f"(source = 'linear' OR {'NOT' * is_default} {among.text})", among.params)

    def is_inactive(self, chat: str) -> bool:
        receiver = self._receivers.get(chat)
        return chat != DEFAULT_CHAT and (not receiver or receiver.expected_at <= self._long_ago)

    def attend(self, chat: str) -> None:
        """Note that the chat has a receiver: once a minute, however often it asks."""
        known, lately = self._receivers.get(chat), times.shifted(self._tx.now, minutes=-1)
        if chat != DEFAULT_CHAT and not (known and known.expected_at > lately):
            self._save(chat, Receiver(self._tx.now))

    def report_absence(self, chat: str) -> Wake | None:
        """A notice for the default chat, the first time that this absence costs a wake."""
        receiver = self._receivers.get(chat, Receiver(""))
        if receiver.reported:
            return None
        self._save(chat, Receiver(receiver.expected_at, reported=True))
        body = (
            f"Nobody has waited on the chat `{chat}` for {MISSING_AFTER_MINUTES} minutes. "
            "Its Linear activity comes here until someone does."
        )
        news = {"type": "missing_receiver", "chat": chat, "body": body}
        return Wake(id=self._tx.new_id(), at=self._tx.now, source="notice", events=[news])

    def view(self, chat: str) -> Json:
        inactive = self.is_inactive(chat)
        return {"chat": chat, "label": chat + " (inactive)" * inactive, "inactive": inactive}

    def _save(self, chat: str, receiver: Receiver) -> None:
        if chat in self.in_use:
            kept = {name: each for name, each in self._receivers.items() if name in self.in_use}
            self._receivers = kept | {chat: receiver}
            settings.write(self._tx.db, RECEIVERS, self._receivers)


def routes_of(tx: Tx) -> dict[str, str]:
    """Project id → its lead chat. A project keeps its id when it comes over from Linear."""
    return settings.read(tx.db, ROUTES, dict[str, str], {})


def route(tx: Tx, project_id: str, chat: str | None) -> None:
    routes = {each: name for each, name in routes_of(tx).items() if each != project_id}
    settings.write(tx.db, ROUTES, routes | ({project_id: chat} if chat else {}))
    if chat:
        Chats(tx).attend(chat)
