"""The live path: pages of commits as they happen, over a WebSocket."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue

import msgspec
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from store.model import wire
from store.model.refusals import Refusal, Unauthenticated, Unavailable
from store.model.shape import encode
from syncclient.transport import Transport, envelope


class _Why(msgspec.Struct):
    reason: str
    message: str


class _Refused(_Why, tag_field="outcome", tag="refused"):
    pass


class _Result(msgspec.Struct, tag_field="kind", tag="tracker_sync"):
    result: wire.Page | _Refused


class _AuthFailure(msgspec.Struct, tag_field="kind", tag="auth_failure"):
    failure: _Why


class Tail:
    """It reads on a thread of its own, so that sending an edit never waits for a page."""

    def __init__(
        self, transport: Transport, socket: ClientConnection, arrived: threading.Event
    ) -> None:
        self._transport, self._socket, self._arrived = transport, socket, arrived
        self._queue: SimpleQueue[wire.Page | Refusal] = SimpleQueue()
        threading.Thread(target=self._read, name="tail", daemon=True).start()

    def take(self) -> list[wire.Page]:
        """The pages that have arrived. It raises once the connection has ended."""
        pages: list[wire.Page] = []
        with suppress(Empty):
            while not isinstance(item := self._queue.get_nowait(), Refusal):
                pages.append(item)
            raise item
        return pages

    def _read(self) -> None:
        item: wire.Page | Refusal | None = None
        while item is None or isinstance(item, wire.Deltas):
            try:
                item = self._receive()
            except Refusal as problem:
                item = problem
            self._queue.put(item)
            self._arrived.set()

    def _receive(self) -> wire.Page:
        with _reaching(self._transport):
            data = self._socket.recv()
        message: _Result | _AuthFailure = self._transport.decode(data, _Result | _AuthFailure)
        if isinstance(message, _AuthFailure):
            raise Unauthenticated(message.failure.message, message.failure.reason)
        if isinstance(message.result, _Refused):
            raise Unavailable(message.result.message, message.result.reason)
        return message.result


@contextmanager
def tailing(
    transport: Transport, command: wire.Subscribe, arrived: threading.Event
) -> Iterator[Tail]:
    endpoint = transport.endpoint
    with ExitStack() as stack:
        with _reaching(transport):
            socket = stack.enter_context(
                connect(
                    "ws" + endpoint.url.rstrip("/")[len("http") :] + "/operator/v1/tail",
                    additional_headers={"Authorization": f"Bearer {endpoint.token}"},
                    ssl=transport.tls,
                    proxy=True if transport.http.trust_env else None,
                    compression=None if endpoint.is_loopback else "deflate",
                    max_size=None,
                    open_timeout=transport.timeout,
                    close_timeout=0.2,
                    ping_interval=transport.timeout,
                    ping_timeout=transport.timeout,
                )
            )
            socket.send(encode(envelope(command)))
        yield Tail(transport, socket, arrived)


@contextmanager
def _reaching(transport: Transport) -> Iterator[None]:
    try:
        yield
    except WebSocketException, OSError:
        raise transport.unreachable("the live connection was cut") from None
