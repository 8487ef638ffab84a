"""The records as one transaction sees them, and a note of each one that it changed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec

from store.db import rows
from store.db.database import Database, Row, Sql, some_of
from store.db.rows import Image, Placed
from store.db.tables import Table, table_of
from store.model.ledger import SHARED, UNPROJECTED, WORKSPACE
from store.model.records import (
    Comment,
    Document,
    Issue,
    Milestone,
    Project,
    Record,
    StatusUpdate,
)
from store.model.shape import canonical
from store.model.workflow import Ask, Bundle, Cycle, Event, Evidence, Lease, Release, Run, Wake

RecordKey = tuple[str, str]
"""A model name and an id."""


class Change(msgspec.Struct, gc=False):
    table: Table[Any]
    record: Any
    before: Image | None
    """As the transaction found it."""
    after: Image | None


class Records:
    """Each record is one object for the whole transaction: change it in place, then `put` it."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.changes: dict[RecordKey, Change] = {}
        self._loaded: dict[RecordKey, Placed] = {}

    def get[R: Record](self, kind: type[R], record_id: str | None) -> R | None:
        if record_id is None:
            return None
        if known := self._loaded.get((kind.model, record_id)):
            record: R = known.record
            return record
        found = self.find(kind, "id = ?", record_id)
        return found[0] if found else None

    def first[R: Record](self, kind: type[R], where: str, *params: Any) -> R | None:
        found = self.find(kind, f"{where} LIMIT 1", *params)
        return found[0] if found else None

    def find[R: Record](self, kind: type[R], where: str = "1 = 1", *params: Any) -> list[R]:
        """`where` is all the SQL after WHERE, so it may order and limit too."""
        table = table_of(kind)
        query = f"SELECT id, home, data FROM {table.name} WHERE {where}"
        return [self._admit(table, row) for row in self.db.execute(query, params)]

    def find_many[R: Record](self, kind: type[R], ids: Sequence[str]) -> list[R]:
        """Those of `ids` that exist, in the order given."""
        missing = [each for each in ids if (kind.model, each) not in self._loaded]
        for where in some_of("id", missing):
            self.find(kind, where.text, *where.params)
        loaded = (self._loaded.get((kind.model, each)) for each in ids)
        return [placed.record for placed in loaded if placed]

    def scan[R: Record](self, kind: type[R], where: Sql) -> Iterator[R]:
        """Records to look at and forget, in bounded memory. They cannot be changed."""
        table = table_of(kind)
        query = f"SELECT data FROM {table.name} WHERE {where.text}"
        return (table.decode(data) for (data,) in self.db.stream(query, where.params))

    def _admit[R: Record](self, table: Table[R], row: Row) -> R:
        record_id, home, data = row
        if not (placed := self._loaded.get(key := (table.kind.model, record_id))):
            placed = self._loaded[key] = Placed(table.decode(data), Image(home, data))
        record: R = placed.record
        return record

    def put(self, record: Record) -> None:
        """Store the record as it is, and bring along whatever follows it between projects."""
        table = table_of(type(record))
        known = self._loaded.get((record.model, record.id))
        old = known.image if known else rows.read(self.db, table, record.id)
        new = self._place(table, record, old)
        if old is None:
            rows.insert(self.db, table, [new])
            return
        rows.update(self.db, table, old, new)
        if old.home != new.image.home:
            for follower in self._followers(record):
                self.put(follower)

    def add(self, *records: Record) -> None:
        """Store records known to be new, in bulk. Parents come before what follows them."""
        for kind, alike in groupby(records, type):
            table: Table[Any] = table_of(kind)
            rows.insert(self.db, table, [self._place(table, record, None) for record in alike])

    def delete(self, record: Record) -> None:
        table = table_of(type(record))
        old = self._loaded.pop((record.model, record.id)).image
        rows.delete(self.db, table, old)
        self._note(table, record, old, None)

    def _place(self, table: Table[Any], record: Record, old: Image | None) -> Placed:
        data = canonical(record).decode()
        # A row need not have its keys in order, and their order alone is no change.
        if old and len(old.data) == len(data) and table.decode(old.data) == record:
            data = old.data
        placed = Placed(record, Image(self._home(record), data))
        self._loaded[record.model, record.id] = placed
        self._note(table, record, old, placed.image)
        return placed

    def _note(
        self, table: Table[Any], record: Record, old: Image | None, new: Image | None
    ) -> None:
        key = (record.model, record.id)
        earlier = self.changes.get(key)
        self.changes[key] = Change(table, record, earlier.before if earlier else old, new)

    def _home(self, record: Record) -> str:
        match record:
            case Issue():
                return record.project_id or UNPROJECTED
            case Event() | Run() | Bundle():
                return self._home_of(Issue, record.issue_id)
            case Lease():
                return self._home_of(Issue, record.id)
            case Comment() | Document() | Evidence() if record.issue_id:
                return self._home_of(Issue, record.issue_id)
            case Comment() if record.document_id:
                return self._home_of(Document, record.document_id)
            case Comment() if record.status_update_id:
                return self._home_of(StatusUpdate, record.status_update_id)
            case Comment() if record.milestone_id:
                return self._home_of(Milestone, record.milestone_id)
            case Project():
                return record.id
            case Comment() | Document() | StatusUpdate() | Milestone() | Cycle():
                return record.project_id or WORKSPACE
            case Release():
                ids = [item.issue_id for item in record.items if item.issue_id]
                homes = {self._home(issue) for issue in self.find_many(Issue, ids)}
                return " ".join(sorted(homes)) or WORKSPACE
            case Ask() | Evidence() | Wake():
                return WORKSPACE
        return SHARED

    def _home_of(self, kind: type[Record], record_id: str) -> str:
        found = self.get(kind, record_id)
        return self._loaded[kind.model, record_id].image.home if found else UNPROJECTED

    def _followers(self, record: Record) -> Iterable[Record]:
        if isinstance(record, Issue | Document):
            yield from self.find(Comment, "target_id = ?", record.id)
        if isinstance(record, Issue):
            yield from self.find(Lease, "id = ?", record.id)
            for kind in (Document, Run, Evidence, Bundle, Event):
                yield from self.find(kind, "issue_id = ?", record.id)
            yield from self.releases_of(record)

    def releases_of(self, issue: Issue) -> list[Release]:
        """Oldest first."""
        shipped = "id IN (SELECT id FROM release_issues WHERE value = ?) ORDER BY date, id"
        return self.find(Release, shipped, issue.id)

    def next_number(self, counter: str) -> int:
        number: int = self.db.value(
            "INSERT INTO counters (name, value) VALUES (?, 1) "
            "ON CONFLICT (name) DO UPDATE SET value = counters.value + 1 RETURNING value",
            (counter,),
        )
        return number


def groups(table: Table[Any], home: str) -> list[str]:
    """The sync groups of a row. Only a release has several homes."""
    homes = home.split()
    return [*homes, WORKSPACE] if table.in_workspace and home != WORKSPACE else homes


def home_of(sync_groups: Sequence[str]) -> str:
    """The inverse of `groups`."""
    if len(sync_groups) == 1:
        return sync_groups[0]
    return " ".join(group for group in sync_groups if group != WORKSPACE)
