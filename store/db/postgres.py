"""The shared database: one PostgreSQL that any number of services may use at once."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import count

import psycopg

from store.db.database import (
    CHAINED_TABLES,
    FIXED_EVENT_COLUMNS,
    LOCK_WAIT_SECONDS,
    Database,
    Params,
    Row,
    Sql,
    joined,
)
from store.db.folding import capitals, lowercase
from store.db.postgres_connection import Connection
from store.db.postgres_pool import Pool
from store.db.postgres_words import PostgresWords
from store.model.refusals import Unavailable
from store.model.shape import encode

CHANNEL = "muster"
STREAM_ROWS = 1024
STREAM_BYTES = 4 * 1024 * 1024
COPY_FROM_ROWS = 64

_SCHEMA_SPELLINGS = (
    (r"\bnum INTEGER PRIMARY KEY", "num BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
    (r"\bINTEGER\b", "BIGINT"),
    (r"\bTEXT\b", 'TEXT COLLATE "C"'),  # SQLite's order, whatever the database's locale.
    (r" WITHOUT ROWID", ""),
)


class Postgres(Database):
    """It holds a pooled connection only for the length of a transaction."""

    dialect = "postgres"
    text_from, bytes_from = "convert_from({}, 'UTF8')", "convert_to({}, 'UTF8')"
    walking_cost = 8

    def __init__(self, url: str) -> None:
        self._pool = Pool.join(url)
        self.name = self._pool.name
        self.words = PostgresWords(self)
        self._connection: Connection | None = None
        self._listener: Connection | None = None
        self._is_open = True
        self._has_head = False
        self._has_changes = False
        self._cursors = count()

    # Statements

    def execute(self, sql: str, params: Params = ()) -> Iterator[Row]:
        changes, answers = _nature(sql)
        if self._connection is None:
            with self.writing() if changes else self.reading():
                return self.execute(sql, params)
        self._has_changes |= changes
        if answers:
            return iter(self._connection.fetch(sql, params))
        self._connection.defer(sql, params)
        return iter(())

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None:
        rows = list(rows)
        if len(rows) >= COPY_FROM_ROWS and (
            insert := re.fullmatch(r"INSERT INTO (\w+ \([\w, ]+\)) VALUES \([?, ]+\)", sql)
        ):
            with self._plainly().cursor().copy(f"COPY {insert[1]} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            for row in rows:
                self.execute(sql, row)

    def execute_script(self, script: str) -> None:
        for portable, ours in _SCHEMA_SPELLINGS:
            script = re.sub(portable, ours, script)
        self._plainly().execute(script)

    def _plainly(self) -> Connection:
        """The transaction's connection, for a change that cannot go in a pipeline."""
        assert self._connection
        self._has_changes = True
        self._connection.flush()
        return self._connection

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        if (connection := self._connection) is None:
            yield from self.execute(sql, params)
            return
        cursor, wanted = f"rows_{next(self._cursors)}", 4
        connection.defer(f"DECLARE {cursor} NO SCROLL CURSOR FOR {sql}", params)
        while True:
            assert connection is self._connection, "the stream outlived its transaction"
            rows = connection.fetch(f"FETCH {wanted} FROM {cursor}")
            yield from rows
            if len(rows) < wanted:
                connection.defer(f"CLOSE {cursor}")
                return
            size = sum(len(row[-1]) for row in rows if isinstance(row[-1], str | bytes))
            wanted = max(min(wanted * 4, STREAM_ROWS, wanted * STREAM_BYTES // (size + 1)), 1)

    # Transactions

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with ExitStack() as stack:
            if not self._pool.writers.acquire(timeout=LOCK_WAIT_SECONDS):
                raise self._pool.busy()
            stack.callback(self._pool.writers.release)
            # Each statement gets a fresh snapshot, so those after the lock see every commit.
            connection = stack.enter_context(
                self._transaction("BEGIN ISOLATION LEVEL READ COMMITTED")
            )
            if not self._has_head:
                # Services that start together on an empty database have no row to queue for.
                connection.defer("SELECT pg_advisory_xact_lock(hashtext(current_schema()))")
                self._has_head = self.format_version() > 0
            if self._has_head:
                connection.fetch("SELECT 1 FROM head FOR UPDATE")
            yield
            if self._has_changes:
                self._commit(connection)

    def _commit(self, connection: Connection) -> None:
        connection.defer(f"NOTIFY {CHANNEL}")
        try:
            connection.fetch("COMMIT")
        except psycopg.OperationalError as error:
            if error.diag.severity_nonlocalized == "ERROR":
                raise  # The server lived to say no.
            connection.close()
            raise Unavailable(
                f"lost {self.name} while committing, so the write may or may not have landed; "
                "send it again with the same `idempotencyKey`, or look before you repeat it",
                "outcome_unknown",
            ) from None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        """Whatever the block did not commit is rolled back."""
        assert self._connection is None, "transactions do not nest"
        connection = self._connection = self._begin(begin)
        self._has_changes = False
        try:
            yield connection
        except psycopg.Error as error:
            connection.close()
            raise self._pool.explain(error) from None
        finally:
            self._connection = None
            connection.roll_back()
            self._pool.give_back(connection)

    def _begin(self, begin: str, attempts: int = 2) -> Connection:
        connection = self._pool.take()
        try:
            connection.fetch(begin)
        except psycopg.Error as error:
            # It died while idle, most likely in a restart that took the others too.
            self._pool.renew()
            connection.close()
            self._pool.give_back(connection)
            if attempts == 1:
                raise self._pool.explain(error) from None
            return self._begin(begin, attempts - 1)
        return connection

    @property
    def in_transaction(self) -> bool:
        return self._connection is not None and self._connection.is_usable

    def await_commit(self, seconds: float) -> bool:
        try:
            if self._listener is None:
                self._listener = self._pool.connect()
                self._listener.execute(f"LISTEN {CHANNEL}")
                return True  # Anything may have happened before now.
            return bool(list(self._listener.notifies(timeout=seconds, stop_after=1)))
        except psycopg.Error as error:
            self._stop_listening()
            raise self._pool.explain(error) from None

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None

    def close(self) -> None:
        self._stop_listening()
        if self._is_open:
            self._is_open = False
            self._pool.leave()

    # Formats and guards

    def format_version(self) -> int:
        # `to_regclass` would answer from a cache that may not have seen another's migration.
        here = "schemaname = current_schema() AND tablename = 'muster_format'"
        exists = self.value(f"SELECT 1 FROM pg_tables WHERE {here}")
        return int(self.value("SELECT version FROM muster_format")) if exists else 0

    def set_format_version(self, version: int) -> None:
        self.execute("UPDATE muster_format SET version = ?", (version,))

    def back_up(self, label: str) -> str | None:
        return None

    def schema_version(self) -> int:
        """A digest of which transaction last wrote each guard, and of each table's file."""
        tables = ", ".join(f"'{table}'::regclass" for table in CHAINED_TABLES)
        return int(
            self.value(f"""
                SELECT coalesce(sum(hashtext(concat_ws(
                    ' ', guard.oid, guard.xmin, action.xmin, pg_relation_filenode(tgrelid)
                ))), 0)
                FROM pg_trigger AS guard JOIN pg_proc AS action ON action.oid = tgfoid
                WHERE tgrelid IN ({tables})
            """)
        )

    def require_sound_pages(self) -> None:
        """The server looks after its own."""

    def guard_chains(self) -> None:
        self.execute_script("""
            CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE EXCEPTION '% is append-only', TG_TABLE_NAME; END $$
        """)
        for table in CHAINED_TABLES:
            columns = f"OF {FIXED_EVENT_COLUMNS}" if table == "events" else ""
            # The key has no gaps, so a new row can only go before the first or after the last.
            self.execute_script(f"""
                CREATE OR REPLACE TRIGGER no_changes BEFORE UPDATE {columns} OR DELETE OR TRUNCATE
                    ON {table} EXECUTE FUNCTION refuse_change();
                CREATE OR REPLACE TRIGGER no_prefix BEFORE INSERT ON {table}
                    FOR EACH ROW WHEN (NEW.seq < 1) EXECUTE FUNCTION refuse_change();
                ALTER TABLE {table}
                    ENABLE ALWAYS TRIGGER no_changes, ENABLE ALWAYS TRIGGER no_prefix
            """)

    def unguard_chains(self) -> None:
        # Dropping them would lock readers out for the rest of the transaction.
        for table in CHAINED_TABLES:
            self.execute_script(f"ALTER TABLE {table} DISABLE TRIGGER USER")

    # Text

    def containing(self, data: str, fields: Sequence[str], needle: str) -> Sql:
        # In the C collation `lower` knows only ASCII, so other letters are spelled out.
        is_ascii, needle = needle.isascii(), lowercase(needle)
        smalls = {} if is_ascii else {big: s for big, s in capitals().items() if s in needle}

        def holds(text: str, wanted: str) -> Sql:
            if not smalls:
                return Sql(f'strpos(lower({text} COLLATE "C"), ?) > 0', (wanted,))
            params = "".join(smalls), "".join(smalls.values()), wanted
            return Sql(f'strpos(translate(lower({text} COLLATE "C"), ?, ?), ?) > 0', params)

        in_json = holds(data, encode(needle)[1:-1])
        in_a_field = joined("OR", (holds(f"({data}::json ->> '{f}')", needle) for f in fields))
        # Looking in the raw JSON first rules out most rows without parsing them.
        return Sql(
            f"CASE WHEN {in_json.text} THEN {in_a_field.text} ELSE false END",
            in_json.params + in_a_field.params,
        )


@lru_cache(2048)
def _nature(sql: str) -> tuple[bool, bool]:
    """Whether the statement changes anything, and whether it gives rows."""
    verb = sql.split(None, 1)[0].upper()
    reads = verb in ("SELECT", "WITH")
    changes = not reads and verb not in ("SAVEPOINT", "RELEASE", "ROLLBACK")
    return changes, reads or " RETURNING " in sql
