"""Pages and their cursors. A cursor names the last row seen, so new rows shift nothing."""

import binascii
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta

from store.db.database import Sql, joined
from store.model import times
from store.model.records import Authored, Record
from store.model.refusals import Refusal
from store.model.shape import Json, canonical
from store.tools.context import Tx
from store.tools.tool import Limit, Opt, OrderBy, Ref, Tool


class Paged(Tool, kw_only=True):
    limit: Limit = 50
    cursor: Opt[Annotated[str, Meta(max_length=4096)]] = UNSET

    def position(self, shape: Any) -> Any:
        """Where the previous page stopped."""
        if not self.cursor:
            return None
        try:
            mark, position = msgspec.json.decode(binascii.a2b_base64(self.cursor))
            if mark == self._mark(position):
                return msgspec.convert(position, shape)
        except ValueError, TypeError, RecursionError:
            pass
        raise Refusal(
            f"this cursor is not from {self.tool_name()} with these filters; "
            "repeat the same arguments, or start again without a cursor"
        )

    def page[T](
        self, name: str, found: Sequence[T], position: Callable[[T], Any], view: Callable[[T], Any]
    ) -> Json:
        """`found` holds one row more than the limit if there is another page."""
        shown = found[: self.limit]
        page: Json = {name: [view(each) for each in shown], "hasNextPage": len(found) > self.limit}
        if page["hasNextPage"]:
            last = position(shown[-1])
            cursor = msgspec.json.encode((self._mark(last), last))
            page["cursor"] = binascii.b2a_base64(cursor, newline=False).decode()
        return page

    def page_of_all[T](
        self,
        name: str,
        items: Iterable[T],
        key: Callable[[T], tuple[str, ...]],
        view: Callable[[T], Any],
    ) -> Json:
        """For kinds few enough to load whole. The greatest key comes first."""
        after = self.position(tuple[str, ...])
        rest = sorted((i for i in items if after is None or key(i) < after), key=key, reverse=True)
        return self.page(name, rest[: self.limit + 1], key, view)

    def page_newest_first[R: Record](
        self,
        tx: Tx,
        name: str,
        kind: type[R],
        tests: list[Sql],
        time: str,
        view: Callable[[R], Any],
    ) -> Json:
        """`time` is both a column and a field of the record."""
        if after := self.position(tuple[str, str]):
            tests = [*tests, Sql(f"({time}, id) < (?, ?)", after)]
        where = joined("AND", tests)
        query = f"{where.text} ORDER BY {time} DESC, id DESC LIMIT ?"
        found = tx.find(kind, query, *where.params, self.limit + 1)
        return self.page(name, found, lambda each: (getattr(each, time), each.id), view)

    def _mark(self, position: Any) -> int:
        given = self.given()
        # A snapshot's rows are fixed by its first page, fields and all.
        free = ("cursor", "limit") if given.get("snapshot") else ("cursor", "limit", "fields")
        filters = {name: value for name, value in given.items() if name not in free}
        return binascii.crc32(canonical((self.tool_name(), filters, position)))


class Ordered(Paged, kw_only=True):
    order_by: OrderBy = "updatedAt"

    @property
    def time(self) -> Literal["created_at", "updated_at"]:
        return "created_at" if self.order_by == "createdAt" else "updated_at"

    def newest(self, record: Authored) -> tuple[str, ...]:
        return getattr(record, self.time), record.id


class Dated(Ordered, kw_only=True):
    created_at: Opt[Ref] = UNSET
    updated_at: Opt[Ref] = UNSET
    include_archived: bool = False

    def since(self, tx: Tx) -> dict[str, str]:
        """The lower bounds that were given, by column."""
        given = {"created_at": ("createdAt", self.created_at)}
        given["updated_at"] = ("updatedAt", self.updated_at)
        return {
            column: times.lower_bound(name, text, tx.now)
            for column, (name, text) in given.items()
            if text
        }

    def date_tests(self, tx: Tx) -> list[Sql]:
        tests = [Sql(f"{column} >= ?", (bound,)) for column, bound in self.since(tx).items()]
        return tests if self.include_archived else [*tests, Sql("archived = 0")]

    def within_dates[A: Authored](self, tx: Tx, records: Iterable[A]) -> list[A]:
        bounds = self.since(tx).items()
        return [
            record
            for record in records
            if self.include_archived or not record.archived_at
            if all(getattr(record, column) >= bound for column, bound in bounds)
        ]


def is_part_of(query: Opt[str], *texts: str | None) -> bool:
    return not query or any(query.lower() in text.lower() for text in texts if text)
