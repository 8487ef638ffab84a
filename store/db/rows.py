"""Puts records into rows and keeps their indexes in step. It knows nothing of what they mean."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from store.db.database import Database
from store.db.tables import TABLES, Table


class Image(Struct, frozen=True, gc=False):
    """A record exactly as its row holds it."""

    home: str
    data: str


class Placed(Struct, frozen=True, gc=False):
    """A record beside its image, so that neither is worked out twice."""

    record: Any
    image: Image


def read(db: Database, table: Table[Any], record_id: str) -> Image | None:
    for row in db.execute(f"SELECT home, data FROM {table.name} WHERE id = ?", (record_id,)):
        return Image(*row)
    return None


def insert(db: Database, table: Table[Any], rows: Sequence[Placed]) -> None:
    if not rows:
        return
    records = [row.record for row in rows]
    columns = list(map(table.columns, records))
    db.execute_many(
        _insertion(table.name, *columns[0]),
        [
            (row.record.id, row.image.home, row.image.data, *copied.values())
            for row, copied in zip(rows, columns, strict=True)
        ],
    )
    for name, values in table.lists.items():
        listing = filter(values, records)
        _add(db, name, [(record.id, value) for record in listing for value in set(values(record))])
    if table.searched:
        db.words.add(table, records)


@cache
def _insertion(table: str, *columns: str) -> str:
    names = ("id", "home", "data", *columns)
    return f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"


def update(db: Database, table: Table[Any], old: Image, new: Placed) -> None:
    """Write only what differs, so that indexes on the other columns are left alone."""
    before, after = table.decode(old.data), new.record
    was = table.columns(before) | asdict(old)
    now = table.columns(after) | asdict(new.image)
    changed = {name: value for name, value in now.items() if value != was[name]}
    if not changed:
        return
    if (old_text := table.text(before)) != (new_text := table.text(after)):
        db.words.replace(table, after.id, old_text, new_text)
    assignments = ", ".join(f"{name} = ?" for name in changed)
    db.execute(f"UPDATE {table.name} SET {assignments} WHERE id = ?", (*changed.values(), after.id))
    for name, values in table.lists.items():
        had, has = set(values(before)), set(values(after))
        _remove(db, name, [(after.id, value) for value in had - has])
        _add(db, name, [(after.id, value) for value in has - had])


def delete(db: Database, table: Table[Any], old: Image) -> None:
    record = table.decode(old.data)
    for name, values in table.lists.items():
        _remove(db, name, [(record.id, value) for value in values(record)])
    if table.searched:
        db.words.replace(table, record.id, table.text(record), None)
    db.execute(f"DELETE FROM {table.name} WHERE id = ?", (record.id,))


def replace(db: Database, table: Table[Any], old: Image | None, new: Image | None) -> None:
    """Turn one image of a record into another, where None means that there is no row."""
    if new is None:
        if old is not None:
            delete(db, table, old)
    elif old is None:
        insert(db, table, [Placed(table.decode(new.data), new)])
    elif old != new:
        update(db, table, old, Placed(table.decode(new.data), new))


def clear(db: Database) -> None:
    """Remove every record."""
    for table in TABLES:
        for name in (table.name, *table.lists):
            db.execute(f"DELETE FROM {name}")
        if table.searched:
            db.words.clear(table)


def _add(db: Database, side_table: str, pairs: list[tuple[str, str]]) -> None:
    if pairs:
        db.execute_many(f"INSERT INTO {side_table} (id, value) VALUES (?, ?)", pairs)


def _remove(db: Database, side_table: str, pairs: list[tuple[str, str]]) -> None:
    if pairs:
        db.execute_many(f"DELETE FROM {side_table} WHERE id = ? AND value = ?", pairs)
