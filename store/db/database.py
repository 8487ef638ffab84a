"""What the rules need of a database. SQL elsewhere is portable, with `?` for parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import batched
from typing import Any, NamedTuple

lazy from store.db.words import WordIndex

Params = Sequence[Any]
Row = tuple[Any, ...]

LOCK_WAIT_SECONDS = 60
CHAINED_TABLES = ("events", "audit", "commits")
FIXED_EVENT_COLUMNS = "seq, id, issue_id, type, at, from_cycle, to_cycle, data"
"""All but `home`: an event follows its issue between projects."""


class Sql(NamedTuple):
    """A piece of a statement, with its parameters."""

    text: str
    params: tuple[Any, ...] = ()


def joined(operator: str, parts: Iterable[Sql]) -> Sql:
    parts = list(parts) or [Sql("1 = 1" if operator == "AND" else "1 = 0")]
    text = f" {operator} ".join(part.text for part in parts)
    return Sql(f"({text})", tuple(param for part in parts for param in part.params))


def one_of(column: str, values: Iterable[Any]) -> Sql:
    values = tuple(values)
    if not values:
        return Sql("1 = 0")
    return Sql(f"{column} IN ({', '.join('?' * len(values))})", values)


def some_of(column: str, values: Iterable[Any]) -> Iterator[Sql]:
    """As `one_of`, in several tests, for more values than one statement takes."""
    return (one_of(column, some) for some in batched(values, 500))


class WouldWait(Exception):
    """The call needs the write lock or another backend, and may not wait. Nothing was done."""


class Database(ABC):
    """One connection, for one thread at a time. Its faults surface as `Unavailable`."""

    dialect: str
    name: str
    """How to refer to it in a message. It never holds a password."""
    words: WordIndex
    text_from: str
    """Makes text of UTF-8 bytes `{}`, so that Python need not decode what it would encode again."""
    bytes_from: str
    """The inverse."""
    walking_cost = 1
    """Of testing rows one by one in index order, where SQLite's is 1."""
    patience: float | None = None
    """If set, a local database raises `WouldWait` once its write lock stays taken that long."""

    @abstractmethod
    def execute(self, sql: str, params: Params = ()) -> Iterator[Row]:
        """Run a statement now, and return its rows."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Iterable[Params]) -> None: ...

    @abstractmethod
    def execute_script(self, script: str) -> None:
        """Run several statements inside the current transaction."""

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        """Rows in bounded memory, however many there are."""
        return self.execute(sql, params)

    def value(self, sql: str, params: Params = ()) -> Any:
        """The first column of the first row, or None."""
        rows = list(self.execute(sql, params))
        return rows[0][0] if rows else None

    @abstractmethod
    def reading(self) -> AbstractContextManager[None]:
        """A transaction that sees one state throughout."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """A transaction that holds the one write lock, and is durable when it ends."""

    def filling(self) -> AbstractContextManager[None]:
        """Around a large write to an empty database. It may keep readers out meanwhile."""
        return nullcontext()

    @contextmanager
    def undoable(self) -> Iterator[None]:
        """Part of a write that an exception takes back, leaving the rest standing."""
        self.execute("SAVEPOINT part")
        try:
            yield
        except Exception:
            if self.in_transaction:
                self.execute("ROLLBACK TO part")
                self.execute("RELEASE part")
            raise
        self.execute("RELEASE part")

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    def await_commit(self, seconds: float) -> bool:
        """Wait until another connection may have committed since this last returned true."""

    @abstractmethod
    def close(self) -> None: ...

    # Formats and guards

    @abstractmethod
    def format_version(self) -> int:
        """The number of the last migration applied: 0 for an empty database."""

    @abstractmethod
    def set_format_version(self, version: int) -> None: ...

    @abstractmethod
    def back_up(self, label: str) -> str | None:
        """Keep a copy before a migration, where the dialect can, and say where it is."""

    @abstractmethod
    def schema_version(self) -> int:
        """A number that changes whenever anyone alters a table or a trigger."""

    @abstractmethod
    def require_sound_pages(self) -> None:
        """Read the whole file, where that is not a server's job, and raise `Damaged` at a fault."""

    @abstractmethod
    def guard_chains(self) -> None:
        """Make the chained tables append-only."""

    @abstractmethod
    def unguard_chains(self) -> None:
        """Lift the guards, for a transaction that replaces the whole store."""

    # Text

    @abstractmethod
    def containing(self, data: str, fields: Sequence[str], needle: str) -> Sql:
        """True where one of the fields of the JSON column holds `needle`, in any case."""

    def unindexed(self, column: str) -> str:
        """The column as a test on rows found another way, not as the way to find them."""
        return column
