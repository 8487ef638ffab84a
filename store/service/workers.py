"""Threads for everything that blocks, each with a desk to itself while it works."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from store.db.database import WouldWait
from store.service.desk import Desk

READING_THREADS = 16
OTHER_THREADS = 32


class Workers:
    """Reads have threads of their own, so writers that wait for the lock never hold them up."""

    def __init__(self, open_desk: Callable[[], Desk]) -> None:
        self._open_desk = open_desk
        # A stack: the desk used last has the warmest caches. The first proves that the store opens.
        self._idle = [open_desk()]
        self._is_local = self._idle[0].tracker.db.dialect == "sqlite"
        self._reading = ThreadPoolExecutor(READING_THREADS, "reading")
        self._other = ThreadPoolExecutor(OTHER_THREADS, "working")
        self._writes = 0

    async def glance[T](self, job: Callable[[Desk], T]) -> T:
        """Read a row or two. From a local file, that is quicker than waking a thread."""
        return self._at_a_desk(job) if self._is_local and self._idle else await self.read(job)

    def read[T](self, job: Callable[[Desk], T]) -> asyncio.Future[T]:
        """Run a job that only reads, and is soon over."""
        return asyncio.get_running_loop().run_in_executor(self._reading, self._at_a_desk, job)

    def run[T](self, job: Callable[[Desk], T]) -> asyncio.Future[T]:
        """Run a job that may write, use the network or take long."""
        return asyncio.get_running_loop().run_in_executor(self._other, self._at_a_desk, job)

    async def try_reading[T](self, job: Callable[[Desk], T]) -> T:
        """As `read`, for a job that may turn out to need the lock or the network."""
        try:
            return await self.read(partial(_briefly, job, 0))
        except WouldWait:
            return await self.run(job)

    async def try_writing[T](self, job: Callable[[Desk], T]) -> T:
        """As `run`, but a write with no rival is done in place, which is a fifth quicker.

        Whoever arrives meanwhile waits for that one write, never for a queue of them.
        """
        self._writes += 1
        try:
            await asyncio.sleep(0)  # So that the writes which arrived with it are counted.
            return await (self.try_in_place(job) if self._writes == 1 else self.run(job))
        finally:
            self._writes -= 1

    async def try_in_place[T](self, job: Callable[[Desk], T], patience: float = 0) -> T:
        """As `run`, but only if it needs the network, or the lock stays taken for that long."""
        if self._is_local and self._idle:
            with suppress(WouldWait):
                return self._at_a_desk(partial(_briefly, job, patience))
        return await self.run(job)

    def close(self) -> None:
        for threads in (self._reading, self._other):
            threads.shutdown(cancel_futures=True)
        while self._idle:
            self._idle.pop().tracker.close()

    def _at_a_desk[T](self, job: Callable[[Desk], T]) -> T:
        try:
            desk = self._idle.pop()
        except IndexError:
            desk = self._open_desk()
        try:
            return job(desk)
        finally:
            self._idle.append(desk)


def _briefly[T](job: Callable[[Desk], T], patience: float, desk: Desk) -> T:
    desk.tracker.db.patience = patience
    try:
        return job(desk)
    finally:
        desk.tracker.db.patience = None
