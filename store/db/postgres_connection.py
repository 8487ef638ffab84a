"""A PostgreSQL connection that makes one round trip for each answer it needs, and no more.

A commit is a few dozen small statements, all under the one write lock. Those with no rows to give
wait here, and go out in one pipeline with the next that has. psycopg's own pipelines cost more
Python per statement than a round trip does, so this speaks to its `pq` layer.
"""

import re
import selectors
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg import errors
from psycopg.adapt import Transformer
from psycopg.pq import ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

from store.db.database import Params, Row
from store.model.refusals import BadInput

MOST_DEFERRED = 256
MOST_PREPARED = 512
SILENCE_SECONDS = 600
"""How long one statement may go unanswered by a server that is still connected."""


class Connection(psycopg.Connection[Row]):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._deferred: list[tuple[str, list[bytes | None], list[int]]] = []
        self._names: dict[str, bytes] = {}

    def defer(self, sql: str, params: Params = ()) -> None:
        self._deferred.append((sql, *_dump(params)))
        if len(self._deferred) >= MOST_DEFERRED:
            self.flush()

    def fetch(self, sql: str, params: Params = ()) -> list[Row]:
        self._deferred.append((sql, *_dump(params)))
        result = self.flush()
        if not result or not result.ntuples:
            return []
        loader = Transformer(self)
        loader.set_pgresult(result)
        return loader.load_rows(0, result.ntuples, tuple)

    @property
    def is_usable(self) -> bool:
        """False once a pipeline was left unfinished, by an error or an interrupt."""
        return not self.closed and not self.pgconn.pipeline_status

    def roll_back(self) -> None:
        """Leave it with no transaction, or else closed."""
        self._deferred.clear()
        with suppress(psycopg.Error):
            if self.is_usable and self.pgconn.transaction_status != TransactionStatus.IDLE:
                self.fetch("ROLLBACK")
        if not self.is_usable:
            self.close()

    def flush(self) -> PGresult | None:
        """Run what was deferred, and return the last result."""
        statements, self._deferred = self._deferred, []
        if not statements:
            return None
        pg, last = self.pgconn, None
        pg.enter_pipeline_mode()
        for sql, values, formats in statements:
            if sql not in self._names and len(self._names) < MOST_PREPARED and _recurs(sql):
                self._names[sql] = b"muster_%d" % len(self._names)
                pg.send_prepare(self._names[sql], _numbered(sql))
            if name := self._names.get(sql):
                pg.send_query_prepared(name, values, formats)
            else:
                pg.send_query_params(_numbered(sql), values, None, formats)
        pg.pipeline_sync()
        for last in self._results():
            if last.status == ExecStatus.FATAL_ERROR:
                raise errors.error_from_result(last)
        pg.exit_pipeline_mode()
        return last

    def _results(self) -> Iterator[PGresult]:
        pg = self.pgconn
        while pg.flush():
            self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE)
        while True:
            while pg.is_busy():
                self._wait(selectors.EVENT_READ)
            if result := pg.get_result():
                if result.status == ExecStatus.PIPELINE_SYNC:
                    return
                yield result
            elif self.closed:
                raise psycopg.OperationalError("the connection was lost")

    def _wait(self, events: int) -> None:
        with _Selector() as selector:
            selector.register(self.pgconn.socket, events)
            if not selector.select(SILENCE_SECONDS):
                raise psycopg.OperationalError("the server has stopped answering")
        self.pgconn.consume_input()


# For one socket, poll takes one system call where epoll takes four.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def _recurs(sql: str) -> bool:
    """Cursors and long lists of values are different every time, and not worth preparing."""
    return not sql.startswith(("DECLARE", "FETCH", "CLOSE")) and sql.count("?") <= 24


@lru_cache(4 * MOST_PREPARED)
def _numbered(sql: str) -> bytes:
    """Each `?` outside quotes as `$1`, `$2`…"""
    numbers = count(1)
    return re.sub(r"('[^']*')|\?", lambda found: found[1] or f"${next(numbers)}", sql).encode()


def _dump(params: Params) -> tuple[list[bytes | None], list[int]]:
    """Values go untyped: the statement says what each must be."""
    values: list[bytes | None] = []
    formats: list[int] = []
    for param in params:
        is_binary = isinstance(param, bytes)
        if not is_binary and param is not None:
            param = str(int(param) if isinstance(param, bool) else param).encode()
            if 0 in param:
                raise BadInput("PostgreSQL cannot hold a NUL character; remove it")
        values.append(param)
        formats.append(Format.BINARY if is_binary else Format.TEXT)
    return values, formats
