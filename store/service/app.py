"""The ASGI application: every part's routes, behind one guard and one way of refusing."""

from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import Response

from store.model.refusals import Refusal
from store.service.origins import OwnOriginOnly
from store.service.service import Service
from store.service.web import refuse, reply

PARTS = (
    "store.service.call_routes",
    "store.service.sync_routes",
    "store.service.evidence_routes",
    "store.service.release_routes",
    "store.service.mcp_routes",
    "store.service.linear_routes",
)
"""Modules with a list of `routes`, written with the helpers in `web`. A route refuses by raising.

One may also have `lifespan(service)`, an async context manager that is open while the service runs.
"""


def create_app(service: Service, host_names: Collection[str] = ()) -> Starlette:
    parts = [import_module(name) for name in PARTS]

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with service.running(), AsyncExitStack() as stack:
            for part in parts:
                if hasattr(part, "lifespan"):
                    await stack.enter_async_context(part.lifespan(service))
            yield

    app = Starlette(
        routes=[route for part in parts for route in part.routes],
        middleware=[Middleware(OwnOriginOnly, host_names)],
        exception_handlers=dict.fromkeys(
            (Refusal, HTTPException, ClientDisconnect, Exception), _explain
        ),
        lifespan=lifespan,
    )
    app.state.service = service
    return app


async def _explain(connection: HTTPConnection, error: Exception) -> Response:
    match error:
        case Refusal():
            return refuse(error)
        case ClientDisconnect():
            return Response(status_code=400)  # Nobody is left to read it.
        case HTTPException():
            asked = f"{connection.scope.get('method', 'GET')} {connection.scope['path'][:100]!r}"
            refusal = Refusal(f"{asked}: {error.detail.lower()}; docs/http.md lists the routes")
            response = reply(refusal.as_json(), error.status_code)
            response.headers.update(error.headers or {})
            return response
    fault = Refusal("the service failed unexpectedly; its log says why", "internal_error")
    return reply(fault.as_json(), 500)
