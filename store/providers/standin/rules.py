"""Running a rule where there is no journal, no mailbox and no evidence."""

from collections.abc import Callable
from typing import Any

from store.db.database import Database
from store.db.records import Change
from store.model.actors import Caller
from store.model.ledger import Head
from store.model.records import Issue, Record
from store.model.refusals import Refusal
from store.model.shape import Json
from store.model.workflow import Event
from store.tools.context import Tx
from store.tools.tool import Tool, Write

# There are no bundles to check here, but the last word is still the owner's.
OWNERS_MOVES = {
    "owner_verification_required": (
        "only the owner completes an issue or reopens a closed one; "
        "move finished work to In Review, and say in a comment how to check it"
    ),
    "evidence_bundle_required": "an issue cannot start as completed; the owner completes it",
}


class StandIn(Tx):
    def __init__(self, db: Database, caller: Caller, now: str) -> None:
        super().__init__(db, Head(store_id=""), caller, now)

    def append(self, *events: Event) -> None:
        """The backend keeps its own history."""

    def wake(self, issue: Issue, news: Json) -> None:
        """Only the store wakes anyone."""

    def run(self, tool: Tool) -> Any:
        try:
            result = tool.run(self)
        except Refusal as refusal:
            if refusal.reason in OWNERS_MOVES:
                raise Refusal(OWNERS_MOVES[refusal.reason], refusal.reason) from None
            raise
        if isinstance(tool, Write):
            self.db.execute("DELETE FROM bundles")  # The owner's completion attaches one.
        return result

    def edits[R: Record](self, kind: type[R]) -> list[tuple[R | None, R]]:
        """Each record of the kind that was saved, as it was and as it is."""
        changes = (change for change in self.changes.values() if change.table.kind is kind)
        return [(as_it_was(change), change.record) for change in changes if change.after]


def as_it_was(change: Change) -> Any:
    return change.table.decode(change.before.data) if change.before else None


def with_addresses[T](result: T, address: Callable[[str], str | None]) -> T:
    """The result with the backend's own link for each id that has one, and no bookkeeping."""
    if isinstance(result, list):
        for entry in result:
            with_addresses(entry, address)
    elif isinstance(result, dict):
        result.pop("source", None)
        result.pop("outside", None)
        if "url" in result and "id" in result:
            result["url"] = address(result["id"]) or result["url"]
        for value in result.values():
            if isinstance(value, list | dict):
                with_addresses(value, address)
    return result
