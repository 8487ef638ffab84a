"""Scans of Linear that every process shares for a minute.

Each lives in one of a fixed set of SQLite files. Whoever fills one holds its write lock, so callers
with the same question wait and then share the answer, and a caller that dies holds nobody up.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from store.backup.sides import ensure_tables
from store.db import migrations, rows, settings
from store.db.database import Database
from store.db.sqlite import Sqlite
from store.model import times
from store.model.ids import random_id
from store.model.refusals import Refusal, Unavailable
from store.providers.linear.errors import LinearError, Unreachable
from store.providers.linear.webhooks import CHANGES

FRESH_SECONDS = 60
RETRY_FLOOR_SECONDS = 30
MOST_LISTINGS = 32

Fill = Callable[[Database], None]


class Failure(msgspec.Struct):
    detail: str
    reason: str
    is_passing: bool


class Header(msgspec.Struct):
    key: str = ""
    id: str = ""
    at: float = 0
    changes: int = 0
    failure: Failure | None = None


def expired() -> Refusal:
    return Refusal(
        "this listing has expired, or Linear has changed since; list again without a cursor",
        "cursor_expired",
    )


class Snapshots:
    def __init__(self, folder: Path, store: Database, account: str, clock: times.Clock) -> None:
        """`account` tells one connection from another: no snapshot outlives its connection."""
        self._folder, self._store, self._account, self._clock = folder, store, account, clock

    @contextmanager
    def listing(
        self, question: str, fill: Fill, resuming: str | None
    ) -> Iterator[tuple[Database, str]]:
        """The snapshot and its id. `resuming` is the id in a cursor, which no other may serve."""
        key = f"{self._account} {question}"
        with self._store.reading():
            changes = settings.read(self._store, CHANGES, int, 0)
        with self._open(f"listing-{self._slot(key, is_new=not resuming)}") as db:
            taken = (
                resuming or self._ensure(db, Header(key, changes=changes), FRESH_SECONDS, fill).id
            )
            with db.reading():
                header = _header(db)
                is_stale = resuming and not self._serves(header, Header(key, changes=changes))
                if header.id != taken or is_stale:
                    raise expired()
                yield db, taken

    @contextmanager
    def directory(self, fill: Fill, *, afresh: bool) -> Iterator[Database]:
        """The workspace's names. Writes to issues leave them alone, so no count ends them."""
        with self._open("directory") as db:
            self._ensure(db, Header(self._account), 0 if afresh else FRESH_SECONDS, fill)
            with db.reading():
                yield db

    def forget_directory(self) -> None:
        with self._open("directory") as db, db.writing():
            settings.write(db, "header", Header())

    def _ensure(self, db: Database, wanted: Header, seconds: float, fill: Fill) -> Header:
        with db.reading():
            header = _header(db)
        if not self._serves(header, wanted, seconds):
            with db.writing():
                header = _header(db)
                if not self._serves(header, wanted, seconds):
                    header = self._take(db, wanted, fill)
        if failure := header.failure:
            raise (Unavailable if failure.is_passing else Refusal)(failure.detail, failure.reason)
        return header

    def _serves(self, header: Header, wanted: Header, seconds: float = FRESH_SECONDS) -> bool:
        age = self._clock() - header.at
        if header.failure:
            return header.key == wanted.key and 0 <= age < RETRY_FLOOR_SECONDS
        return (header.key, header.changes) == (wanted.key, wanted.changes) and 0 <= age < seconds

    def _take(self, db: Database, header: Header, fill: Fill) -> Header:
        rows.clear(db)
        try:
            with db.undoable():
                fill(db)
            header.id = random_id()[:8]
        except (LinearError, Unreachable) as error:
            floor = f"; Muster asks Linear again {RETRY_FLOOR_SECONDS} s after a failure"
            header.failure = Failure(
                error.detail + floor, error.reason, isinstance(error, Unreachable)
            )
        header.at = self._clock()
        settings.write(db, "header", header)
        return header

    def _slot(self, key: str, *, is_new: bool) -> int:
        """A new question takes the place of the one that was asked longest ago."""
        with self._open("index") as db, db.writing():
            slots = settings.read(db, "slots", dict[str, int], {})
            if key not in slots and not is_new:
                raise expired()
            if key not in slots and len(slots) == MOST_LISTINGS:
                slots[key] = slots.pop(next(iter(slots)))
            slots[key] = slots.pop(key, len(slots))
            settings.write(db, "slots", slots)
        return slots[key]

    @contextmanager
    def _open(self, name: str) -> Iterator[Database]:
        with closing(Sqlite(self._folder / f"{name}-{migrations.FORMAT}.db")) as db:
            db.execute("PRAGMA synchronous = NORMAL")  # All of it can be asked for again.
            if not db.format_version():
                with db.writing():
                    ensure_tables(db)
                for earlier in range(1, migrations.FORMAT):
                    (self._folder / f"{name}-{earlier}.db").unlink(missing_ok=True)
            yield db


def _header(db: Database) -> Header:
    return settings.read(db, "header", Header, Header())
