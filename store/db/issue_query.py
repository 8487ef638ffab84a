"""Finds issues by any mix of filters, reading about as many rows as it returns."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from store.db.database import Database, Sql, joined, one_of
from store.db.issue_search import ISSUES, Narrowing, Search, could_hold, is_few
from store.model.records import Issue, urgency

Position = tuple[int, str, str]
"""Where an issue stands in a list: its urgency, its time and its key."""

ANY_URGENCY = "urgency IN (0, 1, 2, 3, 4)"
"""Naming each one lets an index that starts with urgency be entered at a time."""

_READ_LIMIT = 500
"""Longer pages of a search go straight to the index."""

_INDEXED_BY_UPDATE = ("home", "status_id", "assignee_id")
FEW_BY_LABELS, FEW_BY_CREATION = 600, 3_000
"""Fewer matches than this are fetched and sorted. More are met sooner by walking in order."""


class IssueQuery(msgspec.Struct, kw_only=True):
    """Every filter given must hold. Issues come most urgent first, then newest."""

    columns: dict[str, list[Any]] = {}
    """Column → the values allowed in it. None allows an empty column."""
    is_open: bool | None = None
    labels: list[str] = []
    substring: str = ""
    """Looked for anywhere in the key, title or description."""
    search: str = ""
    """Words to find through the index, in the issue or its comments."""
    phrases: list[str] = []
    """Runs of the search's words that must also appear exactly."""
    conditions: list[Sql] = []
    include_archived: bool = False
    newest_by: Literal["created_at", "updated_at"] = "updated_at"

    def position(self, issue: Issue) -> Position:
        return urgency(issue.priority), getattr(issue, self.newest_by), issue.identifier.lower()

    def page(self, db: Database, after: Position | None, limit: int, offset: int = 0) -> Sql:
        """What follows WHERE in a query on `issues`."""
        order = f"ORDER BY urgency DESC, {self.newest_by} DESC, key DESC"
        passed_over = self._too_many_to_sort(db)

        def in_order(query: IssueQuery) -> Sql:
            """Choosing by `num` first keeps the wide rows out of any sort."""
            tests = [query.where(db, passed_over)]
            tests += [Sql(f"(urgency, {self.newest_by}, key) < (?, ?, ?)", after)] if after else []
            where = joined("AND", tests)
            return Sql(f"SELECT num FROM issues WHERE {where.text} {order}", where.params)

        if not offset and (chosen := self.first_by_reading(db, in_order, limit)):
            return Sql(f"{chosen.text} {order}", chosen.params)
        chosen = in_order(self)
        return Sql(
            f"num IN ({chosen.text} LIMIT ? OFFSET ?) {order}", (*chosen.params, limit, offset)
        )

    def first_by_reading(
        self, db: Database, in_order: Callable[[IssueQuery], Sql], limit: int
    ) -> Sql | None:
        """A test for the first page of a search for common words. `in_order` selects `num`s."""
        search = Search(self.search, self.phrases)
        if not search.words or search.exact or self.substring or limit > _READ_LIMIT:
            return None
        nums = search.by_reading(db, in_order(msgspec.structs.replace(self, search="")), limit)
        return one_of("num", nums) if nums else None

    def count(self, db: Database) -> int:
        where = self.where(db)
        return int(db.value(f"SELECT count(*) FROM issues WHERE {where.text}", where.params))

    def _too_many_to_sort(self, db: Database) -> str | None:
        """A filter that matches so much that a walk by creation fills a page sooner than a sort."""
        columns = [each for each in self.columns if each in _INDEXED_BY_UPDATE]
        if self.newest_by == "updated_at" or len(columns) != 1:
            return None
        test = among(columns[0], self.columns[columns[0]])
        matches = Sql(f"SELECT 1 FROM issues WHERE {test.text}", test.params)
        return None if is_few(db, matches, FEW_BY_CREATION) else columns[0]

    def where(self, db: Database, passed_over: str | None = None) -> Sql:
        """`passed_over` names a column whose index is not to lead the way in."""
        tests = [*self.conditions]
        narrow = [_labelled(db, self.labels)] if self.labels else []
        search = Search(self.search, self.phrases)
        if search.words:
            narrow.append(search.by_index(db))
        tests += search.exact_tests(db)
        if self.substring:
            tests.append(db.containing("data", ISSUES.searched, self.substring))
            narrow += could_hold(db, self.substring)
        # A handful of matches is the best way in, so the other indexes must not compete with it.
        led_by_few = any(each.is_few for each in narrow)
        for column, values in self.columns.items():
            leads = not (led_by_few or column == passed_over)
            tests.append(among(column if leads else db.unindexed(column), values))
        if self.is_open is not None:
            tests.append(
                Sql(f"{db.unindexed('open') if led_by_few else 'open'} = {self.is_open:d}")
            )
        if not self.include_archived:
            tests.append(Sql("archived = 0"))
        return joined("AND", [each.test for each in narrow] + tests)


def among(column: str, values: list[Any]) -> Sql:
    """Like `one_of`, but None allows an empty column."""
    allowed = [one_of(column, given)] if (given := [v for v in values if v is not None]) else []
    return joined("OR", allowed + [Sql(f"{column} IS NULL")] * (None in values))


def _labelled(db: Database, labels: list[str]) -> Narrowing:
    """Labels that are each common may be rare together."""
    also = " AND EXISTS (SELECT 1 FROM issue_labels AS l WHERE value = ? AND id = issue_labels.id)"
    ids = Sql(f"SELECT id FROM issue_labels WHERE value = ?{also * len(labels[1:])}", (*labels,))
    if is_few(db, ids, FEW_BY_LABELS):
        return Narrowing(Sql(f"id IN ({ids.text})", ids.params), True)
    return Narrowing(Sql(f"EXISTS ({ids.text} AND issue_labels.id = issues.id)", ids.params), False)
