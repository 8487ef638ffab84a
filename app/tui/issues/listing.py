"""The issues of a view as rows, read from the pool a few at a time from any place in the order."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import msgspec

from app.tui.issues.look import issue_rows
from app.tui.issues.view import GROUPINGS, SORTS, View
from app.tui.widgets.rows import Row, heading
from app.tui.workspace import Workspace
from store.db.database import Sql, joined, one_of
from store.db.issue_query import IssueQuery
from store.model.records import Issue
from store.tools import filters
from store.tools.context import Tx


def query_of(tx: Tx, view: View) -> IssueQuery:
    query = filters.query_for(tx, view.filter, lenient=True)
    return within(query, "home", view.project) if view.project else query


def within(query: IssueQuery, column: str | None, value: Any) -> IssueQuery:
    if column is None:
        return query
    allowed = [each for each in query.columns.get(column, [value]) if each == value]
    return msgspec.structs.replace(query, columns=query.columns | {column: allowed})


class Listing:
    def __init__(
        self,
        workspace: Workspace,
        tx: Tx,
        view: View,
        query: IssueQuery,
        sizes: dict[Any, int],
        took: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        """`sizes` is filled in later, from `tally`. `took` hears what each page cost."""
        self.workspace, self.query, self.sizes, self.took = workspace, query, sizes, took
        self.cards = view.board
        self.sort = SORTS[view.sort]
        self.grouping = GROUPINGS[view.group]
        self.titles = self.grouping.groups(tx, query)
        self._tests: dict[Any, Sql] = {}

    def after(self, row: Row | None, count: int) -> list[Row]:
        return self._walk(row, count, forward=True)

    def before(self, row: Row | None, count: int) -> list[Row]:
        return self._walk(row, count, forward=False)[::-1]

    def first_of(self, keys: Sequence[str]) -> Row | None:
        held = self.holding(keys[:1]) or self.holding(keys[1:])
        with self.workspace.reading() as tx:
            first = tx.find_many(Issue, [key for key in keys if key in held][:1])
            return issue_rows(tx, first, cards=self.cards)[0] if first else None

    def holding(self, ids: Sequence[str]) -> set[str]:
        """Those of the ids that are in the list."""
        if not ids:
            return set()
        with self.workspace.reading() as tx:
            where, wanted = self.query.where(tx.db), one_of("id", ids)
            # Each is tested on its own, so that the filter's indexes cannot lead.
            test = f"{wanted.text} AND CASE WHEN {where.text} THEN 1 ELSE 0 END = 1"
            found = tx.find(Issue, test, *wanted.params, *where.params)
        return {issue.id for issue in found if self.grouping.value_of(issue) in self.titles}

    def heading(self, group: Any) -> Row:
        def titled() -> Row:
            size = self.sizes.get(group)
            return heading(self.titles[group], f"{size:,}" if size else "", key=str(group))

        return titled()._replace(draw=lambda width: titled().draw(width), value=group)

    # These read many rows, and belong on another thread.

    def tally(self, tx: Tx) -> dict[Any, int]:
        if self.grouping.column is None:
            return {None: self.query.count(tx.db)}
        where = self.query.where(tx.db)
        counting = f"SELECT {self.grouping.column}, count(*) FROM issues WHERE {where.text}"
        return dict(tx.db.execute(f"{counting} GROUP BY 1", where.params))

    def place_of(self, tx: Tx, issue: Issue) -> int:
        """Counting from 1."""
        group = self.grouping.value_of(issue)
        where = self._beyond(tx, group, issue, forward=False)
        above = tx.db.value(f"SELECT count(*) FROM issues WHERE {where.text}", where.params)
        earlier = takewhile(lambda each: each != group, self.titles)
        return 1 + int(above) + sum(self.sizes.get(each, 0) for each in earlier)

    def ids_in(self, tx: Tx, group: Any) -> list[str]:
        where = self._beyond(tx, group, None, forward=True)
        ids = f"SELECT id FROM issues WHERE {where.text} ORDER BY {self._order(forward=True)}"
        # As one value, since fetching each row would take the interpreter from the keyboard.
        together: str | None = tx.db.value(
            f"SELECT group_concat(id, ' ') FROM ({ids})", where.params
        )
        return (together or "").split()

    def _walk(self, start: Row | None, count: int, *, forward: bool) -> list[Row]:
        groups = list(self.titles)[:: 1 if forward else -1]
        issue: Issue | None = start.value if start and not start.is_heading else None
        if start:
            group = self.grouping.value_of(issue) if issue else start.value
            if group not in groups:
                return []  # It is newer than this listing, which is about to be replaced.
            groups = groups[groups.index(group) + (start.is_heading and not forward) :]
        rows: list[Row] = []
        is_resuming = start is not None and (forward or issue is not None)
        with self.workspace.reading() as tx:
            for group in groups:
                found = self._page(tx, group, issue, count - len(rows), forward)
                title = [self.heading(group)] if self.grouping.column else []
                if forward and found and not is_resuming:
                    rows += title
                rows += issue_rows(tx, found, cards=self.cards) if found else []
                if not forward and (found or is_resuming):
                    rows += title
                if len(rows) >= count:
                    break
                issue, is_resuming = None, False
        return rows[:count]

    def _page(
        self, tx: Tx, group: Any, beyond: Issue | None, limit: int, forward: bool
    ) -> list[Issue]:
        began = time.thread_time()
        order = self._order(forward)

        def in_order(query: IssueQuery) -> Sql:
            where = self._past(query.where(tx.db), beyond, forward)
            return Sql(f"SELECT num FROM issues WHERE {where.text} ORDER BY {order}", where.params)

        grouped = within(self.query, self.grouping.column, group)
        if read := grouped.first_by_reading(tx.db, in_order, limit):
            self.took(math.inf)  # This page was quick, but every other question needs the index.
            return tx.find(Issue, f"{read.text} ORDER BY {order}", *read.params)
        where = self._beyond(tx, group, beyond, forward)
        chosen = f"SELECT num FROM issues WHERE {where.text} ORDER BY {order} LIMIT ?"
        found = tx.find(Issue, f"num IN ({chosen}) ORDER BY {order}", *where.params, limit)
        self.took(time.thread_time() - began)
        return found

    def _order(self, forward: bool) -> str:
        direction = "DESC" if self.sort.descending == forward else "ASC"
        return ", ".join(f"{column} {direction}" for column in self.sort.columns)

    def _beyond(self, tx: Tx, group: Any, beyond: Issue | None, forward: bool) -> Sql:
        if group not in self._tests:
            self._tests[group] = within(self.query, self.grouping.column, group).where(tx.db)
        return self._past(self._tests[group], beyond, forward)

    def _past(self, test: Sql, beyond: Issue | None, forward: bool) -> Sql:
        tests, columns = [test], self.sort.columns
        if "urgency" not in columns:
            # Every index starts with it. Naming its values lets each be read in order.
            tests.append(Sql("urgency IN (0, 1, 2, 3, 4)"))
        if beyond:
            sign = "<" if self.sort.descending == forward else ">"
            past = f"({', '.join(columns)}) {sign} ({', '.join('?' * len(columns))})"
            tests.append(Sql(past, self.sort.position(beyond)))
        return joined("AND", tests)
