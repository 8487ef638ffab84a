"""One process's connections to one PostgreSQL database, shared by all of its trackers."""

import logging
import threading
import time
from typing import Any, ClassVar, Self

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from store.db.database import LOCK_WAIT_SECONDS
from store.db.postgres_connection import Connection
from store.model.refusals import BadInput, Damaged, Refusal, Unavailable

MOST_CONNECTIONS = 12
WRITERS_AT_ONCE = 2
"""One holds the lock and one queues for it. The rest wait here, without a connection."""

_DEFAULTS = {
    "application_name": "muster",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_SESSION = f"""
    SET lock_timeout = '{LOCK_WAIT_SECONDS}s';
    -- A machine that vanishes while it holds the write lock must not keep it.
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 25000;
    -- A plan made while a table was small outlives that, and must not scan it once it is large.
    SET enable_seqscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET work_mem = '32MB';
    SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""

# The pool would log each failure that callers are already told of.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)


class Pool:
    _open: ClassVar[dict[str, Pool]] = {}
    _opening = threading.Lock()

    @classmethod
    def join(cls, url: str) -> Pool:
        with cls._opening:
            pool = cls._open[url] = cls._open.get(url) or cls(url)
            pool._members += 1
            return pool

    def leave(self) -> None:
        with self._opening:
            self._members -= 1
            if not self._members:
                del self._open[self._url]
                self._connections.close(timeout=0)

    def __init__(self, url: str) -> None:
        given = _parse(url)
        place = ":".join(str(given[part]) for part in ("host", "port") if part in given)
        self.name = f"postgresql://{place}/{given.get('dbname', '')}"
        self.writers = threading.Semaphore(WRITERS_AT_ONCE)
        self._url, self._members = url, 0
        self._options: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "utf8"}
        self._last_failure: tuple[float, Refusal] | None = None
        pool = self

        class Opener(Connection):
            @classmethod
            def connect(cls, *_: Any, **__: Any) -> Self:
                return pool.connect()  # type: ignore[return-value]

        self._connections: ConnectionPool[Connection] = ConnectionPool(
            connection_class=Opener,
            min_size=0,
            max_size=MOST_CONNECTIONS,
            num_workers=1,
            reconnect_timeout=0,  # The next caller tries again, with no backoff to sit out.
            open=True,
        )

    def connect(self) -> Connection:
        """A connection outside the pool."""
        try:
            connection = Connection.connect(
                autocommit=True, prepare_threshold=None, **self._options
            )
            connection.execute(_SESSION)
        except psycopg.Error as error:
            refusal = self.explain(error)
        else:
            info = connection.info
            if info.server_version >= 150000 and info.parameter_status("server_encoding") == "UTF8":
                return connection
            connection.close()
            refusal = Unavailable(f"{self.name} must be a UTF8 database on PostgreSQL 15 or newer")
        self._last_failure = time.monotonic(), refusal
        raise refusal

    def take(self) -> Connection:
        """Waits while all are in use, but not for a server that cannot be reached."""
        asked = time.monotonic()
        while time.monotonic() < asked + LOCK_WAIT_SECONDS:
            try:
                return self._connections.getconn(timeout=0.1)
            except PoolTimeout:
                if self._last_failure and self._last_failure[0] >= asked:
                    raise Unavailable(self._last_failure[1].detail) from None
        raise self.busy()

    def give_back(self, connection: Connection) -> None:
        self._connections.putconn(connection)

    def renew(self) -> None:
        """Drop the idle connections: one of them turned out to be dead."""
        self._connections.drain()

    def busy(self) -> Unavailable:
        return Unavailable(f"cannot use {self.name}: others have held it too long; try again")

    def explain(self, error: psycopg.Error) -> Refusal:
        cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
        if password := self._options.get("password"):
            cause = cause.replace(str(password), "…")
        match error:
            case errors.LockNotAvailable():
                return self.busy()
            case errors.ProgramLimitExceeded() | psycopg.DataError():
                return BadInput(f"PostgreSQL cannot hold or read that value ({cause[:200]})")
            case errors.DiskFull():
                advice = "nothing was changed; free some space on the server and try again"
            case errors.DuplicateTable() | errors.InvalidSchemaName():
                advice = "give Muster an empty database, or an empty schema that exists"
            case errors.InsufficientPrivilege() | errors.ReadOnlySqlTransaction():
                advice = "connect to the primary server, as the role that owns the database"
            case errors.UndefinedTable() | errors.UndefinedColumn():
                return Damaged.by(self.name, f"{cause}; if Muster was just upgraded, restart it")
            case psycopg.OperationalError() | psycopg.InterfaceError():
                advice = "try again, and if it lasts, check the server and MUSTER_DATABASE_URL"
            case _:
                return Damaged.by(self.name, cause)
        return Unavailable(f"cannot use {self.name} ({cause}): {advice}")


def _parse(url: str) -> dict[str, Any]:
    """Its errors quote nothing: in a malformed URL, any part may be the password."""
    try:
        given = conninfo_to_dict(url)
    except psycopg.Error, UnicodeError:
        given = {}
    if not given or any("@" in str(given.get(part, "")) for part in ("host", "port", "dbname")):
        raise Unavailable(
            "MUSTER_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @, /, % or space in the password percent-encoded"
        )
    return given
