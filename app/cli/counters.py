"""Where `muster mcp` takes its calls: to the local store, or to a service."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

from store.home import Home
from store.model.actors import Caller, Role
from store.model.shape import Json
from store.service import routed
from store.service.desk import with_repo
from store.service.mcp_server import serve_on_stdio
from store.service.service import Runner, Service, Visitor
from store.tools.tool import NotYet, Tool
lazy from syncclient.transport import Transport

CALLS_AT_ONCE = 32
PATIENCE_SECONDS = 0.25
"""How long a write that waits for other processes may hold up this agent's other calls."""


class _Private(Service):
    """A service with no socket and one caller, who needs no token."""

    def __init__(self, home: Home, caller: Caller) -> None:
        super().__init__(home, cwd=Path.cwd())
        self.caller = caller

    async def authenticate(self, secret: str) -> Visitor:
        return await super().authenticate(secret) if secret else Visitor(self.caller, "")

    def way_to_run(self, kind: type[Tool]) -> Runner:
        """Nobody else is kept waiting, so no call need pay for a thread."""
        return partial(self.workers.try_in_place, patience=PATIENCE_SECONDS)


class LocalCounter:
    def __init__(self, home: Home, caller: Caller, secret: str) -> None:
        self._service = _Private(home, caller)
        self._secret = secret
        self._running = AsyncExitStack()
        self._is_watching = False

    async def serve(self, prefix: str) -> None:
        async with self._running:
            self._running.callback(self._service.workers.close)
            await serve_on_stdio(self, prefix)

    async def role(self, request: object) -> Role:
        return self._service.caller.role

    async def call(self, request: object, tool: str, arguments: Json) -> Any:
        visitor = await self._service.authenticate(self._secret)
        outcome, before = await self._service.attempt(visitor, tool, arguments)
        # Most agents never wait, and a watcher in each would wake them all at every commit.
        if isinstance(outcome.result, NotYet) and not self._is_watching:
            self._is_watching = True
            await self._running.enter_async_context(self._service.running())
        return await self._service.finish(visitor, outcome, before)


class RemoteCounter:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def serve(self, prefix: str) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(CALLS_AT_ONCE))
        await serve_on_stdio(self, prefix)

    async def role(self, request: object) -> Role:
        return (await asyncio.to_thread(self._transport.whoami)).role

    async def call(self, request: object, tool: str, arguments: Json) -> Any:
        arguments = with_repo(tool, arguments, routed.repo_for_a_service(Path.cwd()))
        return await asyncio.to_thread(self._transport.call, tool, arguments)
