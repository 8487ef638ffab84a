"""Work that is put off, or runs beside the keyboard's. Each piece has a name, and runs once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

lazy from app.tui.app import MusterApp


class Schedule:
    def __init__(self, app: MusterApp) -> None:
        self._app = app
        self._due: dict[str, tuple[float, Callable[[], object]]] = {}

    def work(self, name: str, task: Callable[[], Awaitable[None]]) -> None:
        """Run a task, in place of any other of that name."""
        self._app.run_worker(task, group=name, exclusive=True)

    def after(self, seconds: float, act: Callable[[], object], *, name: str) -> None:
        """Act after a pause. Another call under the same name starts the pause again."""
        if name not in self._due:
            self.work(name, partial(self._wait, name))
        self._due[name] = (time.monotonic() + seconds, act)

    def soon(self, seconds: float, act: Callable[[], object], *, name: str) -> None:
        """Act after a pause, once, however often this is called meanwhile."""
        if name not in self._due:
            self.after(seconds, act, name=name)

    async def _wait(self, name: str) -> None:
        await asyncio.sleep(0)  # Textual starts a task before its caller goes on.
        while (left := self._due[name][0] - time.monotonic()) > 0:
            await asyncio.sleep(left)
        _, act = self._due.pop(name)
        with self._app.guarded():
            act()
