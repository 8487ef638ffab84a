"""Confirmed state: the store's records as of one cursor.

Every function here expects the predictions of pending edits to have been taken back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched, groupby

import msgspec

from store.db import migrations, rows
from store.db.database import Database
from store.db.records import RecordKey, home_of
from store.db.rows import Image, Placed
from store.db.tables import TABLE_OF_MODEL, TABLES
from store.model import wire
from store.model.ledger import WORKSPACE, Delta, ModelLine, is_visible
from store.model.shape import Json, Shape, encode
from syncclient.remote import Identity

INSERT_ROWS = 2_000


class PoolState(Shape):
    record_format: int
    store_id: str | None = None
    """None until the first bootstrap."""
    epoch: int = 0
    """Grows whenever records are replaced other than by commits."""
    cursor: int = 0
    cursor_hash: str = ""
    at: str = ""
    """The time of the last commit, by the store's clock."""
    groups: list[str] | None = None
    """The sync groups held. None holds all, including projects not made yet."""
    chosen: list[str] | None = None
    """The groups to hold, from the next sync on."""
    identity: Identity | None = None
    synced_at: str | None = None
    is_stale: bool = False
    """Set when the records must be fetched again, though the store is the same."""
    revision: int = 0
    """Grows with every change to what the owner sees, whichever process made it."""

    @property
    def actor_key(self) -> str | None:
        return self.identity.actor.key if self.identity else None

    @property
    def followed(self) -> set[str] | None:
        return None if self.groups is None else {*self.groups, WORKSPACE}


def create(db: Database) -> None:
    migrations.create_record_tables(db)
    db.execute("INSERT INTO pool (data) VALUES (?)", (encode(PoolState(migrations.FORMAT)),))


def upgrade(db: Database, state: PoolState) -> None:
    """The old records stay readable offline until new ones can be fetched."""
    migrations.create_record_tables(db, state.record_format)
    state.record_format, state.is_stale = migrations.FORMAT, True


def read_state(db: Database) -> PoolState:
    return msgspec.json.decode(db.value("SELECT data FROM pool"), type=PoolState)


def write_state(db: Database, state: PoolState) -> None:
    db.execute("UPDATE pool SET data = ?", (encode(state),))


def clear(db: Database) -> None:
    rows.clear(db)
    db.execute("DELETE FROM unhydrated")


@contextmanager
def indexing_afterwards(db: Database) -> Iterator[None]:
    """Sorting all rows once is quicker than filing each, more so the more there are."""
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    indexes = list(db.execute(f"{query} AND tbl_name IN ('issues', 'comments', 'events')"))
    for name, _ in indexes:
        db.execute(f"DROP INDEX {name}")
    yield  # An exception ends the transaction, which brings them back.
    for _, definition in indexes:
        db.execute(definition)


def drop_group(db: Database, group: str) -> None:
    for table in (each for each in TABLES if not each.in_workspace):
        query = f"SELECT id, home, data FROM {table.name} WHERE home = ?"
        for record_id, *image in list(db.execute(query, (group,))):
            rows.delete(db, table, Image(*image))
            _set_unhydrated(db, (table.kind.model, record_id), [])


class _Gaps(Shape):
    unhydrated_fields: list[str] = []  # noqa: RUF012


def load(db: Database, lines: Iterable[ModelLine], *, into_empty: bool) -> None:
    """Store a bootstrap's lines. What the pool holds already is as new, and stays."""
    gaps_of = msgspec.json.Decoder(_Gaps).decode
    for model, alike in groupby(lines, lambda line: line.model_name):
        # A newer store may send models that this client has never heard of.
        if (table := TABLE_OF_MODEL.get(model)) is None:
            continue
        new = (line for line in alike if into_empty or not rows.read(db, table, line.model_id))
        for chunk in batched(new, INSERT_ROWS):
            images = [Image(home_of(line.project_ids), str(line.data, "utf-8")) for line in chunk]
            rows.insert(db, table, [Placed(table.decode(image.data), image) for image in images])
            if model in wire.LAZY_FIELDS:
                gaps = ((line.model_id, gaps_of(line.data).unhydrated_fields) for line in chunk)
                db.execute_many(
                    "INSERT INTO unhydrated (model, id, fields) VALUES (?, ?, ?)",
                    [(model, record_id, encode(fields)) for record_id, fields in gaps if fields],
                )


def apply(db: Database, state: PoolState, commits: Sequence[wire.WireCommit]) -> None:
    """Move the pool past whole commits. A record that many of them change is written once."""
    before: dict[RecordKey, Image | None] = {}
    after: dict[RecordKey, Image | None] = {}
    followed = state.followed
    for commit in commits:
        for delta in (d for d in commit.deltas if d.model_name in TABLE_OF_MODEL):
            key = (delta.model_name, delta.model_id)
            if key not in before:
                before[key] = after[key] = rows.read(db, TABLE_OF_MODEL[key[0]], key[1])
            if before[key] and delta.model_name in wire.LAZY_FIELDS:
                _note_arrival(db, key, delta, followed)
            after[key] = _changed(after[key], delta, followed)
        state.cursor, state.cursor_hash, state.at = commit.sync_id, commit.hash, commit.at
    inserts = defaultdict(list)
    for key, image in after.items():
        table = TABLE_OF_MODEL[key[0]]
        if image and before[key] is None:
            inserts[table].append(Placed(table.decode(image.data), image))
        else:
            rows.replace(db, table, before[key], image)
    for table, placed in inserts.items():
        rows.insert(db, table, placed)


def _changed(image: Image | None, delta: Delta, followed: set[str] | None) -> Image | None:
    if delta.action == "delete" or not is_visible(delta.project_ids, followed):
        return None
    if delta.is_complete:
        return Image(home_of(delta.project_ids), str(delta.data, "utf-8"))
    return image and _merged(image, msgspec.json.decode(delta.data), delta.removed_fields)


def _merged(image: Image, changed: Json, removed: Iterable[str] = ()) -> Image:
    fields = msgspec.json.decode(image.data) | changed
    for name in (*removed, "unhydratedFields"):
        fields.pop(name, None)
    return Image(image.home, encode(fields))


def unhydrated(db: Database, limit: int) -> list[wire.ModelKey]:
    found = db.execute("SELECT model, id FROM unhydrated ORDER BY model, id LIMIT ?", (limit,))
    return [wire.ModelKey(*row) for row in found]


def hydrate(db: Database, asked: Iterable[wire.ModelKey], models: Iterable[ModelLine]) -> None:
    """Fill only the fields still missing, so that a slow reply never undoes a newer delta."""
    arrived = {(line.model_name, line.model_id): line for line in models}
    for key in ((each.model_name, each.model_id) for each in asked):
        table, missing = TABLE_OF_MODEL[key[0]], _missing(db, key)
        if missing and key in arrived and (image := rows.read(db, table, key[1])):
            fields: Json = msgspec.json.decode(arrived[key].data)
            filled = _merged(image, {name: fields[name] for name in missing if name in fields})
            rows.replace(db, table, image, filled)
        _set_unhydrated(db, key, [])


def _note_arrival(db: Database, key: RecordKey, delta: Delta, followed: set[str] | None) -> None:
    if missing := _missing(db, key):
        is_gone = delta.action == "delete" or not is_visible(delta.project_ids, followed)
        settled = {*msgspec.json.decode(delta.data), *delta.removed_fields}
        still = [] if is_gone or delta.is_complete else [f for f in missing if f not in settled]
        _set_unhydrated(db, key, still)


def _missing(db: Database, key: RecordKey) -> list[str]:
    fields = db.value("SELECT fields FROM unhydrated WHERE model = ? AND id = ?", key)
    return msgspec.json.decode(fields, type=list[str]) if fields else []


def _set_unhydrated(db: Database, key: RecordKey, fields: list[str]) -> None:
    if fields:
        query = "UPDATE unhydrated SET fields = ? WHERE model = ? AND id = ?"
        db.execute(query, (encode(fields), *key))
    else:
        db.execute("DELETE FROM unhydrated WHERE model = ? AND id = ?", key)
