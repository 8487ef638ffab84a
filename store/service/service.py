"""A running service, apart from its transport: threads, the watcher, and who is calling."""

import asyncio
import hmac
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from store.home import Home
from store.journal.commit import Outcome
from store.journal.host import HostTool
from store.journal.tracker import RETRY_SECONDS, Tracker
from store.model import times
from store.model.actors import OWNER, Caller
from store.model.refusals import Unavailable
from store.service import tokens
from store.service.desk import MODULES, Desk
from store.service.watcher import Watcher
from store.service.workers import Workers
from store.tools import catalog
from store.tools.tool import NotYet, Tool, Wait, Write

MAX_SUBSCRIBERS = 1_000
MAX_BOOTSTRAPS = 64

Runner = Callable[[Callable[[Desk], Outcome]], Awaitable[Outcome]]


class Visitor(NamedTuple):
    """A caller, with the secret that proved it: whatever stays open must check it again."""

    caller: Caller
    secret: str

    def __repr__(self) -> str:
        return f"Visitor({self.caller})"


class Seats:
    """Counts what is open, and refuses one too many."""

    def __init__(self, what: str, limit: int) -> None:
        self.what, self.limit, self.taken = what, limit, 0

    @contextmanager
    def one(self) -> Iterator[None]:
        if self.taken >= self.limit:
            raise Unavailable(
                f"this service already has {self.limit} {self.what}; try again soon", "busy"
            )
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


class Service:
    def __init__(
        self,
        home: Home,
        *,
        owner_secret: str | None = None,
        clock: times.Clock = times.system_clock,
        cwd: Path | None = None,
    ) -> None:
        """Open the store. `owner_secret` is an owner's token that is never written down."""
        self.home = home
        self.workers = Workers(lambda: Desk(home, Tracker(home.open_database(), clock), cwd))
        self.watcher = Watcher(home.open_database)
        self.subscribers = Seats("subscribers and waiting calls", MAX_SUBSCRIBERS)
        self.bootstraps = Seats("bootstraps under way", MAX_BOOTSTRAPS)
        self.shared_reads: dict[object, asyncio.Future[Any]] = {}
        """Reads under way, by what they ask, for others with the same question to join."""
        self._owner_digest = tokens.digest(owner_secret) if owner_secret else ""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.watcher.start()
        try:
            yield
        finally:
            self.watcher.stop()
            await asyncio.to_thread(self.workers.close)
            await asyncio.to_thread(self.watcher.join)

    async def authenticate(self, secret: str) -> Visitor:
        """Asks the store each time, so that a revoked token fails on its very next use."""
        if hmac.compare_digest(tokens.digest(secret), self._owner_digest):
            return Visitor(Caller.of(OWNER), secret)

        def look_up(desk: Desk) -> Caller:
            with desk.tracker.db.reading():
                return tokens.authenticate(desk.tracker.db, secret)

        return Visitor(await self.workers.glance(look_up), secret)

    async def call(self, visitor: Visitor, name: str, arguments: object) -> Any:
        """Run a tool. One that waits holds no thread meanwhile."""
        return await self.finish(visitor, *await self.attempt(visitor, name, arguments))

    async def attempt(self, visitor: Visitor, name: str, arguments: object) -> tuple[Outcome, int]:
        """Run a tool once. Also gives the watcher's round from before, for `finish`."""
        kind, before = catalog.find(name, MODULES), self.watcher.round
        start = self.workers.run if issubclass(kind, HostTool | Wait) else self.way_to_run(kind)
        return await start(lambda desk: desk.attempt(visitor.caller, name, arguments)), before

    def way_to_run(self, kind: type[Tool]) -> Runner:
        """For a tool that is usually soon over."""
        return self.workers.try_writing if issubclass(kind, Write) else self.workers.try_reading

    async def finish(self, visitor: Visitor, outcome: Outcome, before: int) -> Any:
        started = time.monotonic()
        with self.subscribers.one() if isinstance(outcome.result, NotYet) else nullcontext():
            while isinstance(waiting := outcome.result, NotYet):
                remaining = started + waiting.retry.wait_ms / 1000 - time.monotonic()
                if remaining <= 0 or self.watcher.stopped:
                    return waiting.result
                await self.watcher.wait(before, min(remaining, RETRY_SECONDS))
                before = self.watcher.round
                outcome = await self._retry(visitor, waiting.retry)
        return outcome.result

    async def _retry(self, visitor: Visitor, tool: Wait) -> Outcome:
        caller = (await self.authenticate(visitor.secret)).caller
        return await self.workers.run(lambda desk: desk.tracker.attempt(caller, tool))
