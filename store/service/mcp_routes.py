"""`/mcp` on the service: stateless, so each request proves its token and gets that role's tools."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
lazy from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from store.model import limits
from store.model.actors import Role
from store.model.shape import Json
from store.service.service import Service, Visitor
from store.service.web import service_of, visitor_of
lazy from store.service.mcp_server import create_server


class Endpoint:
    """Loads the SDK at the first request, so a service that no agent calls never pays for it."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self._running: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()

    async def role(self, request: Request | None) -> Role:
        return _visitor(request).caller.role

    async def call(self, request: Request | None, tool: str, arguments: Json) -> Any:
        return await self.service.call(_visitor(request), tool, arguments)

    async def app(self) -> ASGIApp:
        self._running = self._running or asyncio.create_task(self._run())
        if not self._ready.done():
            either: list[asyncio.Future[Any]] = [self._ready, self._running]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._running.done():
            self._running.result()  # Raises whatever stopped it.
        return self._ready.result()

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _run(self) -> None:
        await asyncio.to_thread(import_module, "store.service.mcp_server")
        # The service's own guard has checked Host and Origin.
        manager = StreamableHTTPSessionManager(
            create_server(self),
            json_response=True,
            stateless=True,
            max_request_body_size=limits.REQUEST_BYTES,
            json_cancel_on_disconnect=True,
        )
        async with manager.run():
            self._ready.set_result(manager.handle_request)
            await asyncio.Event().wait()


_endpoints: dict[Service, Endpoint] = {}


class _Door:
    """Starlette hands an instance the raw ASGI call, which is what the SDK takes."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        request.state.visitor = await visitor_of(request)
        app = await _endpoints[service_of(request)].app()
        await app(scope, receive, send)


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    _endpoints[service] = Endpoint(service)
    try:
        yield
    finally:
        await _endpoints.pop(service).close()


def _visitor(request: Request | None) -> Visitor:
    assert request, "every call over HTTP has one"
    visitor: Visitor = request.state.visitor
    return visitor


routes = [Route("/mcp", _Door(), methods=["GET", "POST", "DELETE"])]
