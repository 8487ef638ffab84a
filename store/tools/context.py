"""All that a rule can see: the records, the time, the caller and a source of ids."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import UNSET, UnsetType

from store.db.database import Database
from store.db.records import Records
from store.db.tables import TABLES
from store.model import times
from store.model.actors import Actor, Caller
from store.model.ids import derived_id, random_id
from store.model.ledger import Head
from store.model.records import Authored, Issue, Record, User
from store.model.refusals import Refusal
from store.model.shape import Json
from store.model.workflow import Event, Wake

WAKING_EVENTS = frozenset(("comment", "verified", "reopened", "state", "priority"))


class Tx(Records):
    def __init__(
        self,
        db: Database,
        head: Head,
        caller: Caller,
        now: str,
        ids: Callable[[], str] = random_id,
    ) -> None:
        super().__init__(db)
        self.head = head
        self.caller = caller
        self.actor = caller.actor
        self.now = now
        self.via: str | None = None
        """What made the write, if not the actor's own hand: `owner_ask`, `release`, `rollover`."""
        self._ids = ids
        self._wakes: dict[str, Wake] = {}

    def tick(self) -> None:
        """Give the next operation of a transaction a later time than the last."""
        self.now = times.shifted(self.now, milliseconds=1)

    def new_id(self, wanted: str | UnsetType = UNSET) -> str:
        if wanted is UNSET:
            return self._ids()
        wanted = wanted.lower()
        in_use = " UNION ALL ".join(f"SELECT 1 FROM {t.name} WHERE id = ?" for t in TABLES)
        if self.db.value(in_use, [wanted] * len(TABLES)):
            raise Refusal(f"`newId` {wanted} is in use; pick a fresh UUID")
        return wanted

    def new_identifier(self, prefix: str, kind: type[Record]) -> str:
        """The next free key. An import may have taken some."""
        while True:
            identifier = f"{prefix}-{self.next_number(prefix)}"
            if not self.first(kind, "key = ?", identifier.lower()):
                return identifier

    def save(self, record: Authored) -> None:
        """Store an edit, stamped with its time and actor."""
        record.updated_at, record.updated_by_actor = self.now, self.actor
        if not record.created_at:
            record.created_at, record.created_by_actor = self.now, self.actor
        self.put(record)

    def as_user(self) -> User:
        """Whom `me` stands for, stored or not."""
        return user_of(self.actor)

    def me(self) -> User:
        """The actor as a user, stored from its first write so that work can be assigned to it."""
        user = self.as_user()
        if stored := self.get(User, user.id):
            return stored
        self.save(user)
        return user

    def emit(self, issue: Issue, type: str, via: str | None = None, **details: Any) -> Event:
        """Add a line to the issue's history."""
        event = Event(
            id=self.new_id(),
            seq=0,
            at=self.now,
            issue_id=issue.id,
            identifier=issue.identifier,
            type=type,
            actor=self.actor,
            self_echo=self.actor.type == "agent-worker",
            prev_hash="",
            via=via or self.via,
            **details,
        )
        self.append(event)
        if type in WAKING_EVENTS and self.actor.speaks_for_owner and self.via is None:
            summary = {"type": type, "from": event.from_, "to": event.to, "body": event.body}
            self.wake(issue, {name: value for name, value in summary.items() if value})
        return event

    def append(self, *events: Event) -> None:
        """Give events their places in the stream."""
        raise NotImplementedError("only a write has events")

    def wake(self, issue: Issue, news: Json) -> None:
        """Tell the issue's lead. All the news of one issue in one commit makes one wake."""
        if issue.id not in self._wakes:
            self._wakes[issue.id] = Wake(
                id=self.new_id(),
                at=self.now,
                source="answer" if self.via == "owner_ask" else "tracker",
                issue_id=issue.id,
                identifier=issue.identifier,
                events=[],
            )
        wake = self._wakes[issue.id]
        wake.project_id, wake.title = issue.project_id, issue.title
        wake.events.append(news)
        self.put(wake)


def user_of(actor: Actor) -> User:
    """The id is derived, so that a pool predicts the same user as the store makes."""
    if actor.speaks_for_owner:
        return User(id=OWNER_USER_ID, name="Owner", display_name="Owner", is_local=True)
    return User(id=_user_id(actor.key), name=actor.label, display_name=actor.label)


@lru_cache(256)
def _user_id(actor_key: str) -> str:
    return derived_id("user", actor_key)


OWNER_USER_ID = "00000000-0000-4000-8000-000000000001"
