"""A store's whole contents as sections of JSON lines, whichever database or file holds them.

A store's tokens and settings belong to the host: they are never read or replaced here.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import msgspec

from store.db import ledger, rows, settings
from store.db.database import Database
from store.db.rows import Image, Placed
from store.db.tables import TABLES, Table
from store.evidence.blobs import Blobs, blobs_of
from store.home import Home
from store.model.ledger import AuditEntry, Commit, Head, Receipt
from store.model.refusals import Refusal
from store.model.shape import encode

BATCH_BYTES = 1024 * 1024


class Section(Protocol):
    name: str

    def dump(self, db: Database) -> Iterator[str]:
        """One line of JSON a row."""

    def load(self, db: Database, lines: list[bytes]) -> None: ...


class _Row(msgspec.Struct, forbid_unknown_fields=True):
    home: str
    data: msgspec.Raw


class _Receipt(msgspec.Struct, forbid_unknown_fields=True):
    actor: str
    key: str
    fingerprint: str
    data: msgspec.Raw


class _Counter(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    value: int


class _Setting(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    data: msgspec.Raw


class RecordSection:
    """Records travel as the text that they are stored in. Loading them rebuilds their indexes."""

    def __init__(self, table: Table[Any]) -> None:
        self.table = table
        self.name = f"records/{table.name}"

    def dump(self, db: Database) -> Iterator[str]:
        order = "ORDER BY num" if self.table.searched else ""
        order = "ORDER BY seq" if self.table.name == "events" else order
        for home, data in db.stream(f"SELECT home, data FROM {self.table.name} {order}"):
            yield f'{{"home":{encode(home)},"data":{data}}}'

    def load(self, db: Database, lines: list[bytes]) -> None:
        rows.insert(db, self.table, list(self.read(lines)))

    def read(self, lines: Iterable[bytes]) -> Iterator[Placed]:
        found = map(msgspec.json.Decoder(_Row).decode, lines)
        return (Placed(self.table.decode(r.data), Image(r.home, _text(r.data))) for r in found)


class Commits:
    name = "journal/commits"

    def dump(self, db: Database) -> Iterator[str]:
        return (data for (data,) in db.stream("SELECT data FROM commits ORDER BY seq"))

    def load(self, db: Database, lines: list[bytes]) -> None:
        for commit in map(msgspec.json.Decoder(Commit).decode, lines):
            ledger.append_commit(db, commit)


class Audit:
    name = "journal/audit"

    def dump(self, db: Database) -> Iterator[str]:
        return (data for (data,) in db.stream("SELECT data FROM audit ORDER BY seq"))

    def load(self, db: Database, lines: list[bytes]) -> None:
        for entry in map(msgspec.json.Decoder(AuditEntry).decode, lines):
            ledger.append_audit(db, entry)


class Receipts:
    name = "journal/receipts"

    def dump(self, db: Database) -> Iterator[str]:
        for *fields, data in db.stream("SELECT actor, key, fingerprint, data FROM receipts"):
            yield encode(_Receipt(fields[0], fields[1], fields[2], msgspec.Raw(data)))

    def load(self, db: Database, lines: list[bytes]) -> None:
        found = list(map(msgspec.json.Decoder(_Receipt).decode, lines))
        for each in found:
            msgspec.json.decode(each.data, type=Receipt)
        db.execute_many(
            "INSERT INTO receipts (actor, key, fingerprint, data) VALUES (?, ?, ?, ?)",
            [(each.actor, each.key, each.fingerprint, _text(each.data)) for each in found],
        )


class Counters:
    name = "journal/counters"

    def dump(self, db: Database) -> Iterator[str]:
        return (encode(_Counter(*row)) for row in db.stream("SELECT name, value FROM counters"))

    def load(self, db: Database, lines: list[bytes]) -> None:
        found = map(msgspec.json.Decoder(_Counter).decode, lines)
        db.execute_many(
            "INSERT INTO counters (name, value) VALUES (?, ?)", [(c.name, c.value) for c in found]
        )


class Settings:
    """A side's, which describe its records. A store's are the host's."""

    name = "settings"

    def dump(self, db: Database) -> Iterator[str]:
        found = db.stream("SELECT name, data FROM settings")
        return (encode(_Setting(name, msgspec.Raw(data))) for name, data in found)

    def load(self, db: Database, lines: list[bytes]) -> None:
        for setting in map(msgspec.json.Decoder(_Setting).decode, lines):
            settings.write(db, setting.name, setting.data)


SECTIONS: tuple[Section, ...] = (
    *map(RecordSection, TABLES),
    Commits(),
    Audit(),
    Receipts(),
    Counters(),
)

JOURNAL_TABLES = ("commits", "audit", "audit_entities", "receipts", "counters")
PASSING_TABLES = ("snapshots", "snapshot_rows", "uploads")
"""They describe contents for a while, so they end with them."""
HOST_TABLES = ("settings", "tokens", "pairing_codes")


def sections_of_side(side_id: str) -> list[Section]:
    sections: list[Section] = [*map(RecordSection, TABLES), Counters(), Settings()]
    for section in sections:
        section.name = f"backends/{side_id}/{section.name}"
    return sections


class Contents(Protocol):
    """One state of a store."""

    @property
    def head(self) -> Head: ...

    def lines(self, section: Section) -> Iterable[bytes]: ...

    def hashes(self) -> list[str]:
        """The evidence whose bytes are here."""

    def blob(self, sha256: str) -> Iterator[bytes]:
        """Checked against the hash."""


class Stored:
    """A database with its blobs. Read it inside one transaction, to see one state."""

    def __init__(self, db: Database, blobs: Blobs) -> None:
        self.db = db
        self.blobs = blobs

    @classmethod
    def at(cls, home: Home, db: Database) -> Stored:
        return cls(db, blobs_of(db, home.folder))

    @property
    def head(self) -> Head:
        return ledger.read_head(self.db)

    def lines(self, section: Section) -> Iterator[bytes]:
        return (line.encode() for line in section.dump(self.db))

    def recorded_hashes(self) -> list[str]:
        query = "SELECT DISTINCT sha256 FROM evidence ORDER BY sha256"
        return [sha256 for (sha256,) in self.db.execute(query)]

    def hashes(self) -> list[str]:
        return [sha256 for sha256 in self.recorded_hashes() if self.blobs.holds(sha256)]

    def blob(self, sha256: str) -> Iterator[bytes]:
        return self.blobs.read(sha256)

    def is_empty(self) -> bool:
        """Whether nothing was ever written to it."""
        return self.head.sync_id == 0


def batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def cause_of(damage: Refusal) -> str:
    """What is wrong, less the advice that follows it."""
    return damage.detail.rpartition("; ")[0] or damage.detail


def _text(raw: msgspec.Raw) -> str:
    return bytes(raw).decode()
