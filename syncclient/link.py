"""Keeps a pool in step with its service for as long as a screen is open, on a thread of its own."""

import random
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from store.model import times, wire
from store.model.refusals import Forbidden, Refusal, Unauthenticated, Unavailable
from syncclient import pulling, pushing
from syncclient.connection import Endpoint
from syncclient.pool import PoolState
from syncclient.replica import Replica
lazy from syncclient.tail import Tail, tailing
lazy from syncclient.transport import Transport

LinkState = Literal["connecting", "live", "offline", "unreachable", "denied"]
"""`offline` is by choice. `unreachable` and `denied` are retried, and `Link.problem` says why."""

LOOK_SECONDS = 0.5
"""How often to look for edits that another process queued, or that have become due."""
FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 15.0
REBASE_PATIENCE_SECONDS = 0.005
"""For each pending edit, how long commits may gather while the outbox drains."""


class Link:
    def __init__(
        self,
        path: Path,
        endpoint: Callable[[], Endpoint],
        on_change: Callable[[], None] = lambda: None,
        clock: times.Clock = times.system_clock,
        *,
        offline: bool = False,
    ) -> None:
        """`endpoint` and `on_change` are called on the link's thread. The first may block."""
        self.state: LinkState = "offline" if offline else "connecting"
        self.problem: Refusal | None = None
        self.transport: Transport | None = None
        self._path, self._endpoint, self._on_change, self._clock = path, endpoint, on_change, clock
        self._wants_offline, self._is_closing = offline, False
        self._wakeup = threading.Event()
        self._revision = -1
        self._thread = threading.Thread(target=self._run, name="sync", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Edits still queued are safe on disk, so this does not wait long for a slow service."""
        self._is_closing = True
        self.nudge()
        if self._thread.is_alive():
            self._thread.join(timeout=1)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def nudge(self) -> None:
        """Say that there is an edit to send."""
        self._wakeup.set()

    def go_offline(self) -> None:
        self._wants_offline, self.state = True, "offline"
        self.nudge()

    def go_online(self) -> None:
        if self._wants_offline:
            self._wants_offline, self.state = False, "connecting"
        self.nudge()

    def call(self, tool: str, arguments: object) -> Any:
        """Run a tool on the store itself. It blocks, so call it from a worker."""
        return self.connected().call(tool, arguments)

    def connected(self) -> Transport:
        if self.state != "live" or (transport := self.transport) is None:
            raise Unavailable("that needs the store, and you are offline", "unreachable")
        return transport

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while not self._is_closing:
            try:
                with Replica(self._path, self._clock) as replica:
                    while not self._is_closing:
                        self._stay_offline(replica)
                        self._stay_live(replica)
            except Refusal as problem:
                pause = FIRST_RETRY_SECONDS if self.state == "live" else pause
                is_denied = isinstance(problem, Unauthenticated | Forbidden)
                self._enter("denied" if is_denied else "unreachable", problem)
                self._sleep(pause * random.uniform(0.5, 1))
                pause = min(pause * 2, LAST_RETRY_SECONDS)

    def _stay_offline(self, replica: Replica) -> None:
        while self._wants_offline and not self._is_closing:
            self._announce(replica)
            self._sleep(LOOK_SECONDS)

    def _stay_live(self, replica: Replica) -> None:
        """Until told to stop, or until the pool must be caught up afresh."""
        if self._is_closing:
            return
        with Transport(self._endpoint()) as transport:
            pulling.catch_up(replica, transport)
            self._announce(replica)
            base = replica.state()
            with tailing(transport, pulling.subscription(base, wait=True), self._wakeup) as tail:
                self.transport = transport
                self._enter("live")
                self._exchange(replica, transport, base, tail)

    def _exchange(
        self, replica: Replica, transport: Transport, base: PoolState, tail: Tail
    ) -> None:
        commits, applied_at = list[wire.WireCommit](), 0.0
        while not self._wants_offline:
            is_last_round = self._is_closing
            self._wakeup.clear()
            pages = tail.take()
            if any(isinstance(page, wire.Rebootstrap) for page in pages):
                return
            commits += [c for page in pages if isinstance(page, wire.Deltas) for c in page.commits]
            is_busy = pushing.push_some(replica, transport)
            patience = replica.status().pending * REBASE_PATIENCE_SECONDS if is_busy else 0
            if (pages or commits) and time.monotonic() - applied_at >= patience:
                with replica.unflushed():
                    if not pulling.apply(replica, base, commits):
                        return
                if commits:
                    base.cursor, base.cursor_hash = commits[-1].sync_id, commits[-1].hash
                commits, applied_at = [], time.monotonic()
            self._announce(replica)
            if is_last_round and not is_busy:
                return
            if not (is_busy or self._is_closing or pulling.hydrate_some(replica, transport)):
                self._wakeup.wait(LOOK_SECONDS)

    def _sleep(self, seconds: float) -> None:
        self._wakeup.wait(seconds)
        self._wakeup.clear()

    def _enter(self, state: LinkState, problem: Refusal | None = None) -> None:
        self.state, self.problem = "offline" if self._wants_offline else state, problem
        self._on_change()

    def _announce(self, replica: Replica) -> None:
        if (revision := replica.state().revision) != self._revision:
            self._revision = revision
            self._on_change()
