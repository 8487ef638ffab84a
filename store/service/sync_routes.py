"""The sync protocol over HTTP and WebSocket."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, suppress

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from store.journal import sync
from store.model import wire
from store.model.actors import Caller
from store.model.refusals import BadInput, Forbidden, Refusal, Unauthenticated
from store.model.shape import Json
from store.service import web
from store.service.desk import Desk
from store.service.service import Service, Visitor
from store.service.spool import spooled
from store.service.subscription import Subscription

SUBSCRIBE_BYTES = 64 * 1024
SUBSCRIBE_SECONDS = 10
"""How long a WebSocket may take to say what it wants."""
LEAST_HEARTBEAT_SECONDS = 0.1

Chunks = AsyncGenerator[bytes]


async def dispatch(request: Request) -> Response:
    try:
        visitor = await web.visitor_of(request)
        return await _answer(
            request, visitor, (await web.read_json(request, wire.Envelope)).command
        )
    except Refusal as refusal:
        return web.refuse(refusal, **_envelope(refusal.as_json()))


async def _answer(request: Request, visitor: Visitor, command: wire.Command) -> Response:
    service, caller = web.service_of(request), visitor.caller
    result: object
    match command:
        case wire.Bootstrap():
            raw = any(web.NDJSON in accepted for accepted in request.headers.getlist("accept"))
            chunks = _bootstrap(service, caller, command, raw)
            return _Stream(await anext(chunks), chunks, web.NDJSON if raw else "application/json")
        case wire.Batch():
            result = await service.workers.read(lambda d: sync.batch(d.tracker, caller, command))
        case wire.Transaction():
            result = await service.workers.run(lambda d: sync.transact(d.tracker, caller, command))
        case wire.Transactions():
            result = await service.workers.run(
                lambda d: sync.transact_many(d.tracker, caller, command)
            )
        case wire.Subscribe():
            with service.subscribers.one():
                page = Subscription(service, visitor, command).next_page(command.wait_ms / 1000)
                result = await web.while_connected(request, page)
    return web.reply(_envelope(result))


def _envelope(result: object) -> Json:
    return {"op": "tracker_sync", "schemaVersion": wire.SCHEMA_VERSION, "result": result}


async def _bootstrap(
    service: Service, caller: Caller, command: wire.Bootstrap, raw: bool
) -> Chunks:
    def produce(desk: Desk) -> Generator[bytes]:
        chunks = sync.bootstrap(desk.tracker, caller, command)
        yield from chunks if raw else _enveloped(chunks)

    with service.bootstraps.one():
        async with aclosing(spooled(service.workers, produce)) as chunks:
            async for chunk in chunks:
                yield chunk


def _enveloped(chunks: Generator[bytes]) -> Generator[bytes]:
    """The lines as one JSON string inside the envelope, without ever holding them all."""
    empty = msgspec.json.encode(_envelope({"outcome": "bootstrap", "ndjson": ""}))
    opening, ending = empty[:-3], empty[-3:]
    for chunk in chunks:
        yield opening + msgspec.json.encode(chunk.decode())[1:-1]
        opening = b""
    yield ending


class _Stream(StreamingResponse):
    """Its first chunk is made beforehand, so that a refusal can still set the status."""

    def __init__(self, first: bytes, rest: Chunks, media_type: str) -> None:
        async def chunks() -> Chunks:
            yield first
            # Too late for a status. The reader sees that the last line is missing.
            with suppress(Refusal):
                async for chunk in rest:
                    yield chunk

        # Without the second header, nginx would hold pages back.
        super().__init__(chunks(), 200, {"X-Accel-Buffering": "no"}, media_type)
        self._rest = rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._rest):
            await super().__call__(scope, receive, send)


async def tail(request: Request) -> Response:
    visitor = await web.visitor_of(request)
    command = _subscribe_in(await web.read_body(request, SUBSCRIBE_BYTES))
    lines = _lines(web.service_of(request), visitor, command)
    return _Stream(await anext(lines), lines, web.NDJSON)


async def socket_tail(socket: WebSocket) -> None:
    visitor = await web.visitor_of(socket)
    sync.admit(visitor.caller)
    await socket.accept()
    with suppress(WebSocketDisconnect, ClientDisconnect):
        try:
            command = _subscribe_in(await _first_message(socket))
            await web.while_connected(socket, _send_lines(socket, visitor, command))
        except Refusal as refusal:
            await socket.send_text(_last_line(refusal).decode().rstrip())
        await socket.close()


async def _first_message(socket: WebSocket) -> bytes:
    try:
        message = await asyncio.wait_for(socket.receive(), SUBSCRIBE_SECONDS)
    except TimeoutError:
        raise BadInput(f"send a subscribe command within {SUBSCRIBE_SECONDS} seconds") from None
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return bytes(message.get("bytes") or message.get("text", "").encode())


async def _send_lines(socket: WebSocket, visitor: Visitor, command: wire.Subscribe) -> None:
    async with aclosing(_lines(web.service_of(socket), visitor, command)) as lines:
        async for line in lines:
            await socket.send_text(line.decode().rstrip())


def _subscribe_in(body: bytes) -> wire.Subscribe:
    """The command, bare or in its envelope."""
    if "action" in web.decode(body, dict):
        return web.decode(body, wire.Subscribe)
    command = web.decode(body, wire.Envelope).command
    if not isinstance(command, wire.Subscribe):
        raise BadInput("a tail takes only `subscribe`; send the rest to /operator/v1/dispatch")
    return command


async def _lines(service: Service, visitor: Visitor, command: wire.Subscribe) -> Chunks:
    """The first page at once, then each as it comes, with empty ones as heartbeats."""
    subscription = Subscription(service, visitor, command)
    heartbeat = max(command.wait_ms / 1000, LEAST_HEARTBEAT_SECONDS)
    with service.subscribers.one():
        yield _line(await subscription.next_page(0))
        try:
            while subscription.command and not service.watcher.stopped:
                yield _line(await subscription.next_page(heartbeat))
        except Refusal as refusal:
            yield _last_line(refusal)


def _line(result: object) -> bytes:
    return msgspec.json.encode({"kind": "tracker_sync", "result": result}) + b"\n"


def _last_line(refusal: Refusal) -> bytes:
    if not isinstance(refusal, Unauthenticated | Forbidden):
        return _line(refusal.as_json())
    failure = refusal.as_json() | {"schemaVersion": wire.SCHEMA_VERSION, "outcome": "auth_failed"}
    return msgspec.json.encode({"kind": "auth_failure", "failure": failure}) + b"\n"


routes = [
    Route("/operator/v1/dispatch", dispatch, methods=["POST"]),
    Route("/operator/v1/tail", tail, methods=["POST"]),
    WebSocketRoute("/operator/v1/tail", socket_tail),
]
