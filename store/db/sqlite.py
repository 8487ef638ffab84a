"""The embedded database: one file that any number of processes may open."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from store.db import sqlite_log
from store.db.database import (
    CHAINED_TABLES,
    FIXED_EVENT_COLUMNS,
    LOCK_WAIT_SECONDS,
    Database,
    Params,
    Row,
    Sql,
    WouldWait,
    joined,
)
from store.db.folding import lowercase, spaced
from store.db.sqlite_words import SqliteWords
from store.model.refusals import Damaged, Unavailable
from store.model.shape import encode

BUSY_POLL_SECONDS, QUIET_POLL_SECONDS = 0.003, 0.04
"""How often to look for others' commits: within a second of the last one, and after that."""
RETRY_SECONDS = 0.005
"""Any oftener, and those who wait for the write lock take the processor from its holder."""
FOLDING_WAIT_SECONDS = 0.05

_TURNS: dict[Path, threading.RLock] = {}
"""One process's writers queue here. SQLite would have them sleep on, after its lock is free."""


class Sqlite(Database):
    dialect = "sqlite"
    words: SqliteWords
    text_from, bytes_from = "CAST({} AS TEXT)", "CAST({} AS BLOB)"

    def __init__(
        self,
        path: Path | None,
        if_damaged: str | None = None,
        *,
        page_bytes: int = 4096,
        cache_megabytes: int = 32,
    ) -> None:
        """Open or create the file. With no path, the database lives in memory.

        Small pages suit small writes, and large ones bulk. A file keeps its first size.
        """
        self.path = path
        self.name = str(path or "memory")
        self.words = SqliteWords(self)
        self._log = sqlite_log.Log(path)
        self._remedy = if_damaged
        self._data_version: int | None = None
        self._changed_at = 0.0
        self._format = 0
        self._turn = _TURNS.setdefault(path, threading.RLock()) if path else threading.RLock()
        with self._explaining_faults():
            if path and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path or ":memory:",
                timeout=LOCK_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=512,
            )
            self.execute(f"PRAGMA page_size = {page_bytes}")
            self._execute_in_turn("PRAGMA journal_mode = WAL")
            self._connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;"
                f"PRAGMA cache_size = -{cache_megabytes}000; PRAGMA wal_autocheckpoint = 0;"
                f"PRAGMA journal_size_limit = {sqlite_log.FULL_BYTES - 1}"
            )
            self._connection.create_function("lowercase", 1, _lowercase, deterministic=True)
            self._connection.create_function("spaced", 1, spaced, deterministic=True)

    def _execute_in_turn(self, sql: str) -> None:
        """Ask for a lock again and again, in short waits.

        SQLite's own waits grow to 100 ms, so among busy writers whoever has waited longest is
        least likely to be next. It does not wait at all to change the journal mode.
        """
        deadline = time.monotonic() + self._lock_wait
        self._wait_for_locks(0)
        try:
            while True:
                try:
                    self._connection.execute(sql)
                    return
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY:
                        raise
                    if time.monotonic() >= deadline:
                        raise self._out_of_patience() from None
                    time.sleep(RETRY_SECONDS)
        finally:
            self._wait_for_locks(LOCK_WAIT_SECONDS)

    @property
    def _lock_wait(self) -> float:
        return LOCK_WAIT_SECONDS if self.patience is None else self.patience

    def _out_of_patience(self) -> Exception:
        if self.patience is not None:
            return WouldWait()
        return Unavailable(f"cannot use {self.name}: another write has held it too long; try again")

    def _wait_for_locks(self, seconds: float) -> None:
        self._connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")

    def execute(self, sql: str, params: Params = ()) -> Iterator[Row]:
        return self._connection.execute(sql, params)

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None:
        self._connection.executemany(sql, rows)

    def execute_script(self, script: str) -> None:
        # `executescript` would commit the open transaction first.
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.execute(statement)
                statement = ""

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction(self._connection.execute, "BEGIN")

    @contextmanager
    def writing(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=self._lock_wait):
            raise self._out_of_patience()
        try:
            with self._transaction(self._execute_in_turn, "BEGIN IMMEDIATE"):
                self._log.make_room()
                yield
                self.words.before_commit()
            if self._log.note_commit():
                self._fold_log()
        finally:
            self._turn.release()

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Without the log, new pages are written once instead of twice, and as safely."""
        self._try_for(0, "PRAGMA journal_mode = DELETE")  # Not if others have the file open.
        try:
            yield
        finally:
            with suppress(sqlite3.Error, Unavailable):  # Whoever opens it next does the same.
                self._execute_in_turn("PRAGMA journal_mode = WAL")

    def _fold_log(self) -> None:
        """Hold writers off meanwhile, so that the log can start again.

        SQLite's own checkpoints let them in. Among busy writers it then never catches up: the log
        grows without end, and every commit pays for another try.
        """
        self._try_for(FOLDING_WAIT_SECONDS, "PRAGMA wal_checkpoint(RESTART)")

    def _try_for(self, seconds: float, sql: str) -> None:
        """Run a statement on which no write depends, so that its failure is none."""
        self._wait_for_locks(seconds)
        with suppress(sqlite3.Error):
            self.value(sql)
        self._wait_for_locks(LOCK_WAIT_SECONDS)

    @contextmanager
    def _transaction(self, execute: Callable[[str], object], begin: str) -> Iterator[None]:
        try:
            execute(begin)
            try:
                yield
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                raise
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def await_commit(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with self._explaining_faults():
            while (version := self.value("PRAGMA data_version")) == self._data_version:
                if (now := time.monotonic()) >= deadline:
                    return False
                time.sleep(BUSY_POLL_SECONDS if now < self._changed_at + 1 else QUIET_POLL_SECONDS)
        self._data_version, self._changed_at = version, time.monotonic()
        return True

    def close(self) -> None:
        self._connection.close()

    def format_version(self) -> int:
        self._format = int(self.value("PRAGMA user_version"))
        return self._format

    def set_format_version(self, version: int) -> None:
        self.execute(f"PRAGMA user_version = {version:d}")
        self._format = version

    def back_up(self, label: str) -> str | None:
        if self.path is None:
            return None
        copy = self.path.with_name(f"{self.path.stem}.{label}.db")
        with self._explaining_faults():
            copy.touch(mode=0o600)
            # A second connection, since one that holds the write lock cannot be copied from.
            with (
                closing(sqlite3.connect(self.path)) as source,
                closing(sqlite3.connect(copy)) as to,
            ):
                source.backup(to)
        return str(copy)

    def schema_version(self) -> int:
        return int(self.value("PRAGMA schema_version"))

    def require_sound_pages(self) -> None:
        # Not `quick_check`: in 3.40 it finds NULLs that are not there in tables WITHOUT ROWID.
        if (verdict := self.value("PRAGMA integrity_check(1)")) != "ok":
            raise Damaged.by(self.name, verdict.rpartition("\n")[2], self._remedy)

    def guard_chains(self) -> None:
        self.unguard_chains()
        for table in CHAINED_TABLES:
            refuse = f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
            # REPLACE fires neither of the other two triggers, so inserts are guarded as well.
            misplaced = f"NEW.seq IS NOT (SELECT coalesce(max(seq), 0) + 1 FROM {table})"
            columns = ""
            if table == "events":
                misplaced += " OR EXISTS (SELECT 1 FROM events WHERE id = NEW.id)"
                columns = f"OF rowid, {FIXED_EVENT_COLUMNS}"
            self.execute_script(f"""
                CREATE TRIGGER {table}_update BEFORE UPDATE {columns} ON {table} {refuse};
                CREATE TRIGGER {table}_delete BEFORE DELETE ON {table} {refuse};
                CREATE TRIGGER {table}_insert BEFORE INSERT ON {table} WHEN {misplaced} {refuse};
            """)

    def unguard_chains(self) -> None:
        for table in CHAINED_TABLES:
            for change in ("update", "delete", "insert"):
                self.execute(f"DROP TRIGGER IF EXISTS {table}_{change}")

    def containing(self, data: str, fields: Sequence[str], needle: str) -> Sql:
        values = [f"json_extract({data}, '$.{field}')" for field in fields]
        if any(each.lower() != each.upper() for each in needle if not each.isascii()):
            # LIKE ignores case in ASCII only.
            tests = (Sql(f"instr(lowercase({v}), ?)", (lowercase(needle),)) for v in values)
            return joined("OR", tests)
        in_a_field = joined("OR", (_like(value, needle) for value in values))
        # Looking in the raw JSON first rules out most rows without parsing them.
        return joined("AND", [_like(data, encode(needle)[1:-1]), in_a_field])

    def unindexed(self, column: str) -> str:
        return f"+{column}"

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error
        except OSError as error:
            raise Unavailable(
                f"cannot use {self.name}: {error.strerror}; check that its folder is yours to "
                "write, or set MUSTER_HOME to one that is"
            ) from error

    def _explain(self, error: sqlite3.DatabaseError) -> Unavailable:
        match _code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                advice = "another process has held it too long; try again"
            case sqlite3.SQLITE_FULL:
                advice = "nothing was changed; free some disk space and try again"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                folder = os.path.dirname(self.name)
                advice = f"nothing was changed; check that {folder} and its files are writable"
            case sqlite3.SQLITE_IOERR:
                advice = "check the disk and its free space, then try again"
            case _ if self._was_upgraded():
                advice = "a newer Muster has upgraded it; nothing was changed, so restart this one"
            case _:
                return Damaged.by(self.name, error, self._remedy)
        return Unavailable(f"cannot use {self.name} ({error}): {advice}")

    def _was_upgraded(self) -> bool:
        """By another process, since this one last looked."""
        with suppress(sqlite3.Error):
            return 0 < self._format < int(self.value("PRAGMA user_version"))
        return False


def _code(error: sqlite3.DatabaseError) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _like(value: str, needle: str) -> Sql:
    escaped = needle.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return Sql(f"{value} LIKE ? ESCAPE '!'", (f"%{escaped}%",))


def _lowercase(text: str | None) -> str | None:
    return text and lowercase(text)
