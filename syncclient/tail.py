"""The live path: pages of commits as they happen, over a WebSocket."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from store.model import wire
from store.model.refusals import Unauthenticated
from store.model.shape import encode
from syncclient.transport import Transport, envelope


class _Message(msgspec.Struct):
    kind: str
    result: wire.Page | None = None


class Tail:
    """One thread reads its pages, and any thread may close it."""

    def __init__(self, transport: Transport, command: wire.Subscribe) -> None:
        self._transport = transport
        endpoint = transport.endpoint
        with self._reaching():
            self._socket = connect(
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
            self._socket.send(encode(envelope(command)))

    def pages(self) -> Iterator[wire.Page]:
        """It ends only by raising."""
        with self._reaching():
            while True:
                message: _Message = self._transport.decode(self._socket.recv(), _Message)
                if message.result is None:
                    raise Unauthenticated("the service no longer accepts this token; connect again")
                yield message.result

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (WebSocketException, OSError):
            raise self._transport.unreachable("the live connection was cut") from None
