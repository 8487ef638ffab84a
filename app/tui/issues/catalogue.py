"""Where the rows of a view come from.

Most views are read straight from an index, a page at a time. One that has no good index, such as a
search for a common word, would make the cursor wait. Its order is worked out on another thread
instead, and only the text of its rows is read as they come into view.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from app.tui.issues.listing import Listing, query_of, within
from app.tui.issues.look import issue_rows
from app.tui.issues.view import View
from app.tui.widgets.rows import Row
from app.tui.workspace import Workspace
from store.model.records import Issue
from store.tools.context import Tx

SLOW_SECONDS = 0.008


class Survey(NamedTuple):
    sizes: dict[Any, int]
    order: dict[Any, list[str]] | None
    """Each group's ids, for a slow view."""


class Ordered:
    """Rows in an order that was worked out earlier."""

    def __init__(self, listing: Listing, order: dict[Any, list[str]]) -> None:
        self.listing = listing
        self.headings: dict[str, Row] = {}
        self.keys: list[str] = []
        for group, ids in order.items():
            if ids and listing.grouping.column and group in listing.titles:
                row = listing.heading(group)
                self.headings[row.key] = row
                self.keys.append(row.key)
            self.keys += ids

    def after(self, row: Row | None, count: int) -> list[Row]:
        start = self.keys.index(row.key) + 1 if row else 0
        return self._rows(self.keys[start : start + count])

    def before(self, row: Row | None, count: int) -> list[Row]:
        end = self.keys.index(row.key) if row else len(self.keys)
        return self._rows(self.keys[max(0, end - count) : end])

    def first_of(self, keys: Sequence[str]) -> Row | None:
        held = keys[:1] if keys and keys[0] in self.keys else self.holding(keys)
        return next(iter(self._rows([key for key in keys if key in held][:1])), None)

    def holding(self, ids: Sequence[str]) -> set[str]:
        return set(ids).intersection(self.keys) if ids else set()

    def place_of(self, tx: Tx, issue: Issue) -> int:
        with suppress(ValueError):
            index = self.keys.index(issue.id)
            return index + 1 - sum(self.keys.index(key) < index for key in self.headings)
        return 0

    def _rows(self, keys: list[str]) -> list[Row]:
        with self.listing.workspace.reading() as tx:
            issues = issue_rows(tx, tx.find_many(Issue, keys), cards=self.listing.cards)
        rows = self.headings | {row.key: row for row in issues}
        return [rows[key] for key in keys if key in rows]


class Catalogue:
    """The rows of one view, for as long as it is shown."""

    def __init__(self, workspace: Workspace, view: View) -> None:
        self.workspace, self.view = workspace, view
        self.sizes: dict[Any, int] = {}
        self.order: dict[Any, list[str]] | None = None
        self.slowest = 0.0

    @property
    def is_slow(self) -> bool:
        return self.slowest >= SLOW_SECONDS

    def listing(self, tx: Tx) -> Listing:
        """On a board, its groups are the columns."""
        view = self.view
        grouped = msgspec.structs.replace(view, group="status") if view.board else view
        return Listing(self.workspace, tx, grouped, query_of(tx, view), self.sizes, self._took)

    def rows(self, listing: Listing) -> Listing | Ordered:
        return listing if self.order is None else Ordered(listing, self.order)

    def column(self, tx: Tx, listing: Listing, status_id: str) -> Listing | Ordered:
        view = msgspec.structs.replace(self.view, group="none")
        query = within(listing.query, "status_id", status_id)
        column = Listing(self.workspace, tx, view, query, {}, self._took)
        if self.order is None:
            return column
        return Ordered(column, {None: self.order.get(status_id, [])})

    def survey(self, tx: Tx) -> Survey:
        """It reads the whole view, so it belongs on another thread."""
        listing = self.listing(tx)
        if not self.is_slow:
            return Survey(listing.tally(tx), None)
        order = {group: listing.ids_in(tx, group) for group in listing.titles}
        return Survey({group: len(ids) for group, ids in order.items()}, order)

    def _took(self, seconds: float) -> None:
        self.slowest = max(self.slowest, seconds)
