"""Standard input and output, as the streams that the SDK's stdio transport reads and writes.

Its own hand each read, write and flush to a pool of threads, which takes longer than most calls do.
"""

import asyncio
import os
import threading
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec

PARTING_SECONDS = 2.0
"""How long each further reply is awaited once the input has closed. A long poll is not."""


class _Request(msgspec.Struct):
    id: int | str
    method: str


class Stdio:
    def __init__(self) -> None:
        self._unanswered = 0
        self._answered = asyncio.Event()
        self._input = open(os.dup(0), encoding="utf-8", errors="replace")  # noqa: SIM115
        self._output = open(os.dup(1), "wb")  # noqa: SIM115
        # So that no child process takes a request, and no stray print passes for a reply.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()

        def read() -> None:
            with suppress(RuntimeError):  # The loop has ended.
                with suppress(OSError):
                    for line in self._input:
                        loop.call_soon_threadsafe(lines.put_nowait, line)
                loop.call_soon_threadsafe(lines.put_nowait, "")

        threading.Thread(target=read, name="stdin", daemon=True).start()
        while line := await lines.get():
            with suppress(ValueError, RecursionError):
                msgspec.json.decode(line, type=_Request)
                self._unanswered += 1
            yield line
        # The SDK cancels every call as soon as the lines end.
        with suppress(TimeoutError):
            while self._unanswered > 0:
                self._answered.clear()
                await asyncio.wait_for(self._answered.wait(), PARTING_SECONDS)

    async def write(self, text: str) -> None:
        """It may block, but never for good: the agent's requests are taken meanwhile."""
        self._output.write(text.encode())

    async def flush(self) -> None:
        self._output.flush()
        self._unanswered -= 1
        self._answered.set()
