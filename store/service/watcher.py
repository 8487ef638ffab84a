"""One thread notices every process's commits, on behalf of all who wait for them."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from store.db import ledger
from store.db.database import Database
from store.model.ledger import Head
from store.model.refusals import Unavailable
from store.service import tokens

PACE_SECONDS, SLOWEST_PACE_SECONDS = 0.005, 0.05
"""The pause after a round, for each commit in it and at most. A flood then goes out in pages, and
takes little from its writers."""
UNAWAITED_SECONDS = 1.0
"""While nobody waits, it only looks now and then, so that notifications do not pile up."""
RECONNECT_SECONDS = 0.25
LISTEN_SECONDS = 0.25
"""How long stopping can take."""


class Watcher:
    """To miss nothing, note the `round`, then read the store, then wait for a later round."""

    def __init__(self, open_database: Callable[[], Database]) -> None:
        self.round = 0
        self._open_database = open_database
        self._waiters: set[asyncio.Future[None]] = set()
        self._stopping = threading.Event()
        self._awaited = threading.Event()

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Release everyone who is waiting, now and from now on."""
        self._stopping.set()
        self._next_round()
        self._awaited.set()

    def join(self) -> None:
        self._thread.join()

    @property
    def stopped(self) -> bool:
        return self._stopping.is_set()

    async def wait(self, after: int, seconds: float) -> None:
        """Return once the store has changed since that round, or the time is up."""
        if self.round != after or self.stopped:
            return
        waiter = self._loop.create_future()
        self._waiters.add(waiter)
        self._awaited.set()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await waiter
        finally:
            self._waiters.discard(waiter)

    def _next_round(self) -> None:
        self.round += 1
        if not self.stopped:
            self._awaited.clear()
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    def _watch(self) -> None:
        while not self.stopped:
            with suppress(Unavailable), closing(self._open_database()) as db:
                self._follow(db)
            self._stopping.wait(RECONNECT_SECONDS)

    def _follow(self, db: Database) -> None:
        # Nothing has been seen yet, so whatever happened while disconnected makes a round.
        seen: tuple[Head, tokens.Policy] | None = None
        while not self.stopped:
            self._awaited.wait(UNAWAITED_SECONDS)
            if not db.await_commit(LISTEN_SECONDS):
                continue
            with db.reading():
                head, policy = ledger.read_head(db), tokens.policy(db)
            commits = max(1, head.sync_id - seen[0].sync_id) if seen else 1
            if (head, policy) != seen:
                seen = head, policy
                self._loop.call_soon_threadsafe(self._next_round)
            self._stopping.wait(min(commits * PACE_SECONDS, SLOWEST_PACE_SECONDS))
