"""The tools over a backend that belongs to one repository."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from store.backup.sides import WRITTEN
from store.model import times
from store.model.actors import Caller
from store.model.ids import is_uuid
from store.model.records import Issue, Label, Record, User
from store.model.refusals import Refusal
from store.providers import references
from store.providers.standin.items import Item
from store.providers.standin.rules import StandIn, with_addresses
from store.providers.standin.side import Side, item_of, user_named
from store.providers.standin.support import Support
from store.tools.context import user_of
from store.tools.issue_writes import SaveIssue
from store.tools.tool import Opt, Tool, Write

LISTINGS = ("list_issues", "search_issues")

Edit = tuple[Item, Item]
"""An item before a rule ran, and after."""


class Repository(ABC):
    support: Support
    side: Side

    @abstractmethod
    def catch_up(self, *, thoroughly: bool) -> list[str]:
        """Bring the side up to date, and say what could not be read."""

    @abstractmethod
    def reread(self, keys: Sequence[str]) -> None:
        """Under the side's lock, make sure of the items that a write is about to rest on."""

    @abstractmethod
    def create(self, item: Item) -> Item:
        """Store a new item under a key of the backend's choosing. Returns it as read back."""

    @abstractmethod
    def update(self, edits: Sequence[Edit]) -> list[Item]:
        """Store what differs in each edit, and nothing else. Returns the items as read back."""

    def save_label(self, before: Label | None, after: Label, carriers: list[Edit]) -> list[Item]:
        """Store a label. `carriers` are the items that a new name changes."""
        return self.update(carriers)

    def before_writing(self) -> None:  # noqa: B027
        """Called before any write, even one that only the side keeps."""

    def key_for(self, reference: str) -> str:
        """The key that another spelling stands for."""
        return reference

    def call(self, caller: Caller, tool: Tool, clock: times.Clock) -> Any:
        self.support.admit(tool)
        caller = Caller(caller.actor, caller.role, self.side.project_id)
        references.respell_issues(tool, self.key_for)
        is_listing = tool.tool_name() in LISTINGS
        warnings = self.catch_up(thoroughly=is_listing)
        try:
            if isinstance(tool, Write):
                return self._write(caller, tool, clock)
            with self.side.db.reading():
                tx = _Local(self.side.db, caller, times.now(clock))
                result = _presented(tx, tx.run(tool))
        except Refusal as refusal:
            if warnings and refusal.detail.startswith("no issue "):
                raise Refusal(f"{refusal.detail}. Also: {'; '.join(warnings)}") from None
            raise
        return result | {"warnings": warnings} if is_listing and warnings else result

    def _write(self, caller: Caller, tool: Write, clock: times.Clock) -> Any:
        """The side's changes stand only if the backend takes its share."""
        self.before_writing()
        with self.side.writing_durably():
            now = times.next_write_time(clock, self.side.recall(WRITTEN, str, ""))
            self.side.remember(WRITTEN, now)
            if isinstance(tool, SaveIssue):
                return self._save_issue(caller, tool, now)
            tx = _Local(self.side.db, caller, now)
            result = tx.run(tool)
            for before, after in tx.edits(Label):
                self.side.absorb(self.save_label(before, after, _edits(tx)))
            return _presented(tx, result)

    def _save_issue(self, caller: Caller, tool: SaveIssue, now: str) -> Any:
        def fresh() -> _Local:
            return _Local(self.side.db, caller, now)

        self.reread(_keys(fresh(), references.to_issues(tool)))
        _know_assignee(fresh(), tool.assignee)
        tx, created = fresh(), None
        if not tool.id:
            # The backend names a new item, so the rule runs once to draft it and again to link it.
            created = self.create(self._draft(fresh(), tool))
            tx.new_key, tool.new_id = created.key, self.side.id_of(created.key)
        issue_id = tx.run(tool)["id"]
        try:
            self.side.absorb([*filter(None, [created]), *self.update(_edits(tx))])
        except Refusal as refusal:
            if created:
                raise partly_created(created.key, f"what it blocks is not: {refusal}") from None
            raise
        tx = fresh()
        return _presented(tx, tool.view(tx, tool.existing(tx, issue_id)))

    def _draft(self, tx: _Local, tool: SaveIssue) -> Item:
        with suppress(_Drafted), tx.db.undoable():
            draft = item_of(tx, tool.existing(tx, tx.run(tool)["id"]))
            raise _Drafted
        return draft


def partly_created(key: str, shortfall: str) -> Refusal:
    return Refusal(
        f"{key} was created, but {shortfall}; send the rest as an update of {key}, "
        "not as a new issue",
        "partly_applied",
        identifier=key,
    )


class _Drafted(Exception):
    """Takes a trial run back."""


class _Local(StandIn):
    new_key = "the new issue"

    def new_identifier(self, prefix: str, kind: type[Record]) -> str:
        return self.new_key if kind is Issue else super().new_identifier(prefix, kind)

    def as_user(self) -> User:
        user = user_of(self.actor)
        if self.actor.type == "external":
            return user
        return self.first(User, "name = ?", user.name.lower()) or user


def _keys(tx: StandIn, named: list[str]) -> list[str]:
    issues = {each: tx.get(Issue, each.lower()) for each in named if is_uuid(each)}
    others = [each for each in named if each not in issues]
    return list(dict.fromkeys(others + [issue.identifier for issue in issues.values() if issue]))


def _know_assignee(tx: StandIn, name: Opt[str | None]) -> None:
    """The owner of an item is a name that anyone may type, not an account."""
    if name and name.strip().lower() not in ("", "me", "null") and not is_uuid(name):
        user_named(tx, " ".join(name.split()))


def _edits(tx: StandIn) -> list[Edit]:
    pairs = [(item_of(tx, old), item_of(tx, new)) for old, new in tx.edits(Issue) if old]
    return [(before, after) for before, after in pairs if before.differences(after)]


def _presented(tx: StandIn, result: Any) -> Any:
    def address(record_id: str) -> str | None:
        issue = tx.get(Issue, record_id)
        return issue.source["url"] if issue and issue.source else None

    return with_addresses(result, address)
