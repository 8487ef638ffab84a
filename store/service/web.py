"""What every route needs: the service, the caller, a bounded body, and JSON replies."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response
from starlette.websockets import WebSocket

from store.model import limits
from store.model.refusals import BadInput, Refusal, Unauthenticated
from store.service.service import Service, Visitor
from store.tools import catalog

NDJSON = "application/x-ndjson"


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


async def visitor_of(connection: HTTPConnection) -> Visitor:
    """Whoever the bearer token stands for. Ask before reading a body."""
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated(
            "send a token in the header `Authorization: Bearer TOKEN`; "
            "the owner makes one with `muster token create`"
        )
    return await service_of(connection).authenticate(secret.strip())


async def read_body(request: Request, limit: int = limits.REQUEST_BYTES) -> bytes:
    too_large = BadInput(f"the request is over {limit:,} bytes; send less at once", "too_large")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def read_json[T](request: Request, kind: type[T], limit: int = limits.REQUEST_BYTES) -> T:
    return decode(await read_body(request, limit), kind)


def decode[T](body: bytes, kind: type[T]) -> T:
    if catalog.holds_nul(body):
        raise BadInput("the request holds a NUL character; remove it")
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"the request has the wrong shape: {str(error)[:300]}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"the request is not JSON in UTF-8: {error}") from None
    except RecursionError:
        raise catalog.too_deep() from None


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def refuse(refusal: Refusal, /, **more: Any) -> Response:
    response = reply(refusal.as_json() | more, refusal.http_status)
    if isinstance(refusal, Unauthenticated):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def while_connected[T](connection: Request | WebSocket, work: Coroutine[Any, Any, T]) -> T:
    """Await something slow, and give it up if the client leaves. The body must have been read."""

    async def departure() -> None:
        while not (await connection.receive())["type"].endswith(".disconnect"):
            pass

    working, leaving = asyncio.create_task(work), asyncio.create_task(departure())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        working.cancel()
        await asyncio.wait([working, leaving])
    if working.cancelled():
        raise ClientDisconnect
    return working.result()
