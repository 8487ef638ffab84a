"""Puts a service on a socket."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from types import FrameType

import uvicorn

from store.model.refusals import BadInput, Unavailable
from store.service.app import create_app
from store.service.service import Service
from store.service.sync_routes import SUBSCRIBE_BYTES

STALL_SECONDS = 120
"""A client that takes no data for this long is cut off, where the system can do that."""
GRACE_SECONDS = 3
DATE_HEADER_SECONDS = 1
OPEN_FILES = 8192


def listen(host: str = "127.0.0.1", port: int = 0) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0].lower()
        raise Unavailable(
            f"cannot listen on {host} port {port} ({cause}); choose another `--host` or `--port`"
        ) from error
    # Accepted sockets inherit these. Without the first, each reply would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALL_SECONDS * 1000)
    return listener


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise BadInput(
            f"cannot serve TLS with {certificate}; "
            "give a certificate chain and its own private key, both readable and in PEM format"
        ) from error
    return context


def _allow_more_files() -> None:
    """The usual allowance, 256 or 1,024, would run out before the limit on subscribers."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < OPEN_FILES:
            wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


class Server(uvicorn.Server):
    def __init__(
        self,
        service: Service,
        listener: socket.socket,
        *,
        host_names: Collection[str] = (),
        tls: ssl.SSLContext | None = None,
    ) -> None:
        config = uvicorn.Config(
            create_app(service, host_names),
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            ws_max_size=SUBSCRIBE_BYTES,
            ws_per_message_deflate=False,
            # Longer than clients keep a connection, so that none is closed under a new request.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        super().__init__(config)
        self.service = service
        self._listener = listener
        self._loop: asyncio.AbstractEventLoop | None = None
        self._roused = asyncio.Event()
        host, port = listener.getsockname()[:2]
        self.url = f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"

    def serve_until_stopped(self, on_ready: Callable[[], object]) -> None:
        self._on_ready = on_ready
        _allow_more_files()
        self.run([self._listener])

    def stop(self) -> None:
        """Any thread may ask."""
        self.should_exit = True
        self._rouse()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        self._rouse()

    def _rouse(self) -> None:
        if self._loop:
            with suppress(RuntimeError):  # It has ended already.
                self._loop.call_soon_threadsafe(self._roused.set)

    async def main_loop(self) -> None:
        """uvicorn's own looks ten times a second for a reason to stop, and so is never idle."""
        self._loop = asyncio.get_running_loop()
        while not await self.on_tick(0):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._roused.wait(), DATE_HEADER_SECONDS)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.service.watcher.stop()  # Or tails would hold the shutdown up.
        await super().shutdown(sockets)
