"""Standard input and output, as the streams that the SDK's stdio transport reads and writes.

Its own hand each read, write and flush to a pool of threads, which takes longer than most calls do.
These wait on the event loop. The descriptors stay blocking, since other processes may share them.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from select import PIPE_BUF, select

import anyio
import msgspec

READ_BYTES = 65_536
PARTING_SECONDS = 2.0
"""How long each further reply is awaited once the input has closed. A long poll is not."""


class _Request(msgspec.Struct):
    id: int | str
    method: str


class Stdio:
    def __init__(self) -> None:
        self._unanswered = 0
        self._is_writing = False
        self._answered = asyncio.Event()
        self._input, self._output = os.dup(0), os.dup(1)
        # So that no child process takes a request, and no stray print passes for a reply.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._lines():
            with suppress(ValueError, RecursionError):
                msgspec.json.decode(line, type=_Request)
                self._unanswered += 1
            yield line
        # The SDK cancels every call as soon as the lines end.
        self._answered.set()
        while self._unanswered > 0 and (self._is_writing or self._answered.is_set()):
            self._answered.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), PARTING_SECONDS)

    async def _lines(self) -> AsyncIterator[str]:
        held = bytearray()
        while data := await self._read():
            held += data
            if b"\n" in data:
                *lines, held = held.split(b"\n")
                for line in lines:
                    yield line.decode(errors="replace")
        if held:
            yield held.decode(errors="replace")

    async def _read(self) -> bytes:
        # A file is always ready, and the loop would refuse to wait for one.
        if not select([self._input], [], [], 0)[0]:
            await anyio.wait_readable(self._input)
        return os.read(self._input, READ_BYTES)

    async def write(self, text: str) -> None:
        """In pieces that cannot block, or an agent that is still sending would wait for ever."""
        unsent, self._is_writing = memoryview(text.encode()), True
        while unsent:
            if not select([], [self._output], [], 0)[1]:
                await anyio.wait_writable(self._output)
            unsent = unsent[os.write(self._output, unsent[:PIPE_BUF]) :]

    async def flush(self) -> None:
        self._unanswered -= 1
        self._is_writing = False
        self._answered.set()
