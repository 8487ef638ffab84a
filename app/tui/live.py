"""Keeps the screen in step with the pool, without ever making a key wait for it."""

import asyncio
import contextvars
import gc
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from rich.text import Text

from app.tui import news
from app.tui.elsewhere import Elsewhere
from app.tui.tabs import counts
from app.tui.text import counted, dotted, gist, one_line, relative
from store.model.workflow import Ask
from store.tools.context import Tx
from syncclient.replica import Status
lazy from app.tui.app import MusterApp

CLOCK_SECONDS = 60
"""How often ages are redrawn, and leases seen to run out, while nothing is written."""
REST_AFTER_RELOAD, REST_AFTER_COUNT = 4, 12
"""Multiples of the time that the work took. However fast agents write, most time is left over."""
LULL_SECONDS, PATIENCE_SECONDS = 0.08, 1.0
"""Work that no key asked for waits for a gap in the keys. The rows wait only so long."""
TIDY_SECONDS, TIDY_AFTER_COLLECTIONS = 1.5, 40
MOST_ANNOUNCED = 50

_LINK_WORDS = {
    "live": ("● live", "success"),
    "connecting": ("◌ connecting", "muted"),
    "offline": ("○ offline", "warning"),
    "unreachable": ("× offline", "danger"),
    "denied": ("× access denied", "danger"),
}


class Live:
    def __init__(self, app: MusterApp) -> None:
        self.app = app
        self.workspace = app.workspace
        self.status = self.workspace.replica.status()
        self.elsewhere = Elsewhere(self.workspace)
        self._asked_of_backends = -math.inf
        self._rested_at = self._pressed_at = 0.0
        self._is_reload_coming = self._is_behind = False
        self._known_asks: set[str] | None = None
        self._asks_since = ""
        self._told_problem: str | None = None
        self._jobs: dict[str, tuple[Callable[[Tx], Any], Callable[[Any], object]]] = {}
        self._hurry: dict[str, asyncio.Event] = {}
        """For each name that is being worked through, what ends its rest."""

    def start(self) -> None:
        """Show what the pool has, and only then begin to sync."""
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        self.workspace.on_change = lambda: loop.call_soon_threadsafe(self._changed, context=context)
        self.reload()
        self.app.set_interval(CLOCK_SECONDS, self._changed)
        self.app.set_interval(TIDY_SECONDS, self._tidy)
        self.app.call_after_refresh(self.workspace.link.start)

    def stop(self) -> None:
        self.workspace.on_change = lambda: None

    def _changed(self) -> None:
        if self.app.is_running and not self._is_reload_coming:
            self._is_reload_coming = True
            self.app.schedule.work("reload", self._reload_at_leisure)

    async def _reload_at_leisure(self) -> None:
        await asyncio.sleep(self._rested_at - time.monotonic())
        await self._lull(until=time.monotonic() + PATIENCE_SECONDS)
        self._is_reload_coming = False
        if self.app.screen.is_modal:
            # Any change behind a dialog has the whole screen dimmed afresh, which takes frames.
            self._is_behind = True
            self._tell_news()
        else:
            self.reload()

    def catch_up(self) -> None:
        """With whatever changed while a dialog was open."""
        if self._is_behind:
            self._changed()

    def _tidy(self) -> None:
        """A full collection takes many frames, so have it while the keyboard rests."""
        is_resting = time.monotonic() - self._pressed_at > TIDY_SECONDS
        if is_resting and gc.get_count()[2] > TIDY_AFTER_COLLECTIONS:
            gc.collect()

    def note_key(self) -> None:
        self._pressed_at = time.monotonic()

    async def _lull(self, until: float = math.inf) -> None:
        while (wait := min(self._pressed_at + LULL_SECONDS, until) - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    def reload(self) -> None:
        began, app = time.thread_time(), self.app
        self._is_behind = False
        self._tell_news()
        with app.guarded(), self.workspace.reading() as tx:
            app.pane.reload(tx)
        app.show_keys()
        for name, is_slow in (("counts", False), ("slow counts", True)):
            self.compute(name, partial(counts, is_slow=is_slow), app.tab_bar.show_counts)
        is_due = time.monotonic() - self._asked_of_backends >= CLOCK_SECONDS
        if is_due and self.workspace.link.state == "live":
            self._asked_of_backends = time.monotonic()
            app.schedule.work("backends", partial(self.elsewhere.refresh, self.reload))
        self._rested_at = time.monotonic() + (time.thread_time() - began) * REST_AFTER_RELOAD

    def _tell_news(self) -> None:
        """What the owner hears of on any screen."""
        with self.app.guarded():
            before, self.status = self.status, self.workspace.replica.status()
            with self.workspace.reading() as tx:
                self._announce_asks(tx)
                self.app.status_bar.show_status(self._status_line(tx.now))
            self._announce_trouble(before)
        unsettled = self.status.pending + self.status.refused + self.status.held
        self.app.tab_bar.show_counts({"outbox": unsettled})

    def compute[T](self, name: str, read: Callable[[Tx], T], then: Callable[[T], object]) -> None:
        """Run a slow read on another thread. Of those that wait under one name, the last runs."""
        self._jobs[name] = (read, then)
        if name not in self._hurry:
            self._hurry[name] = asyncio.Event()
            self.app.schedule.work(name, partial(self._work_through, name))

    def hurry(self, name: str) -> None:
        """The owner is waiting for the next read of this name, so it gets no rest before it."""
        if name in self._hurry:
            self._hurry[name].set()

    async def _work_through(self, name: str) -> None:
        await asyncio.sleep(0.03)  # After the frame that asked for it.
        while name in self._jobs:
            await self._lull()
            read, then = self._jobs.pop(name)
            began = time.monotonic()
            self._hurry[name].clear()
            with self.app.guarded():
                then(await asyncio.to_thread(self.workspace.read_aside, read))
            if name in self._jobs:
                rest = min(0.1 + (time.monotonic() - began) * REST_AFTER_COUNT, 3)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry[name].wait(), rest)
        del self._hurry[name]

    def _status_line(self, now: str) -> Text:
        status, state = self.status, self.workspace.link.state
        is_cut_off = state in ("unreachable", "denied")
        return dotted(
            Text.assemble(_LINK_WORDS[state]),
            f"synced {relative(status.synced_at, now)}" if is_cut_off and status.synced_at else "",
            "read-only" * self.workspace.home.is_scratch,
            "some projects" * status.is_partial,
            Text(f"{status.pending:,} pending" * bool(status.pending), "warning"),
            Text(f"{status.refused:,} refused" * bool(status.refused), "danger"),
            Text(f"{status.held:,} held" * bool(status.held), "danger"),
        )

    def _announce_asks(self, tx: Tx) -> None:
        if not self.status.is_loaded:
            return
        newest = """SELECT id, created_at FROM asks
            WHERE status = 'pending' AND created_at >= ? ORDER BY created_at DESC LIMIT ?"""
        found = list(tx.db.execute(newest, (self._asks_since, MOST_ANNOUNCED)))
        ids = [ask_id for ask_id, _ in found]
        if len(found) == MOST_ANNOUNCED:  # Older ones must not seem new as these are answered.
            self._asks_since = found[-1][1]
        if self._known_asks is None:
            self._known_asks = set(ids)
        asks = tx.find_many(Ask, [each for each in ids if each not in self._known_asks])
        self._known_asks.update(ids)
        if asks := [ask for ask in asks if ask.actor.key != tx.actor.key]:
            title = f"{asks[0].actor.label} asks" if len(asks) == 1 else counted(len(asks), "ask")
            words = gist(asks[0].prompt, 160)
            news.announce(self.app, "mailbox", words, "warning", one_line(title))
            self.app.bell()

    def _announce_trouble(self, before: Status) -> None:
        if self.status.refused + self.status.held > before.refused + before.held:
            news.announce(self.app, "outbox", "An edit did not go through, and is kept.", "error")
        problem = self.workspace.link.problem
        if problem and problem.reason != self._told_problem:
            meanwhile = ".\nYou can go on: edits wait here." * (problem.reason == "unreachable")
            self.app.warn(problem.detail + meanwhile)
        self._told_problem = problem.reason if problem else None
