"""A cursor that follows the journal. Nothing is queued for it: a slow reader just falls behind."""

import asyncio
import time
from typing import NamedTuple

import msgspec

from store.journal import sync
from store.model import wire
from store.model.actors import Caller
from store.service import tokens
from store.service.desk import Desk
from store.service.service import Service, Visitor


class Page(NamedTuple):
    """A page as it goes out, and what a subscriber must know of it."""

    json: msgspec.Raw
    next: wire.Subscribe | None
    """The command for the page after it. There is none after `rebootstrap`."""
    is_news: bool
    has_more: bool
    access_revision: int


class Subscription:
    def __init__(self, service: Service, visitor: Visitor, command: wire.Subscribe) -> None:
        self.command: wire.Subscribe | None = command
        self._service = service
        self._visitor = visitor
        self._access_revision: int | None = None
        self._caught_up_in: int | None = None
        """The watcher's round in which the last page reached the end of the journal."""

    async def next_page(self, seconds: float) -> msgspec.Raw:
        """The next commits, or an empty page if none come in time."""
        watcher, deadline = self._service.watcher, time.monotonic() + seconds
        while True:
            if self._caught_up_in is not None:
                await watcher.wait(self._caught_up_in, deadline - time.monotonic())
            page = await self._read()
            if page.is_news or watcher.stopped or time.monotonic() >= deadline:
                return page.json

    async def _read(self) -> Page:
        service, command, caller = self._service, self.command, self._visitor.caller
        assert command
        this_round = service.watcher.round
        if self._caught_up_in in (None, this_round):
            page = await service.workers.read(lambda desk: _read_page(desk, caller, command))
        else:
            page = await _read_together(service, caller, command, this_round)
        if page.access_revision != self._access_revision:
            await service.authenticate(self._visitor.secret)
            self._access_revision = page.access_revision
        self.command, self._caught_up_in = page.next, None if page.has_more else this_round
        return page


async def _read_together(
    service: Service, caller: Caller, command: wire.Subscribe, this_round: int
) -> Page:
    """A commit wakes every subscriber at once, and most of them want the very same page."""
    question = (this_round, msgspec.json.encode(command))
    if (reading := service.shared_reads.get(question)) is None:
        reading = service.workers.read(lambda desk: _read_page(desk, caller, command))
        service.shared_reads[question] = reading
        reading.add_done_callback(lambda _: service.shared_reads.pop(question))
    page: Page = await asyncio.shield(reading)
    return page


def _read_page(desk: Desk, caller: Caller, command: wire.Subscribe) -> Page:
    page = sync.subscribe(desk.tracker, caller, command)
    # Read after the page, so that nothing written since a revocation reaches its token.
    with desk.tracker.db.reading():
        revision = tokens.policy(desk.tracker.db).revision
    encoded = msgspec.Raw(msgspec.json.encode(page))
    if isinstance(page, wire.Rebootstrap):
        return Page(encoded, None, True, False, revision)
    if page.commits:
        last = page.commits[-1]
        command = msgspec.structs.replace(command, last_sync_id=last.sync_id, last_hash=last.hash)
    return Page(encoded, command, bool(page.commits), page.has_more, revision)
