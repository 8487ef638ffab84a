"""A service, over HTTP and WebSocket. Every fault of the network surfaces as `Unavailable`."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeForm

import httpx
import msgspec

from store.model import limits, wire
from store.model.refusals import BadInput, Unavailable, from_reply
from store.model.shape import Json, encode_arguments
from syncclient.connection import Endpoint
from syncclient.remote import Identity

DISPATCH = "/operator/v1/dispatch"
TIMEOUT_SECONDS = 10.0


class _Reply(msgspec.Struct):
    result: msgspec.Raw


class Transport:
    """It may be shared between threads."""

    def __init__(self, endpoint: Endpoint, timeout: float = TIMEOUT_SECONDS) -> None:
        endpoint.check()
        self.endpoint = endpoint
        self.timeout = timeout
        self.tls = _tls_context(endpoint)
        self.http = httpx.Client(
            base_url=endpoint.url,
            headers={"Authorization": f"Bearer {endpoint.token}"} if endpoint.token else {},
            timeout=timeout,
            verify=self.tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy would see the token of a plain request.
            trust_env=self.tls is not None and not endpoint.is_loopback,
        )

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def whoami(self) -> Identity:
        return self.request("GET", "/v1/whoami", None, Identity)

    def call(self, tool: str, arguments: object, *, as_owner: bool = False) -> Any:
        """Run a tool on the service. The mailbox's tools are on the owner's route alone."""
        for_owner = as_owner or tool.removeprefix("linear_").startswith("input_")
        path = "/v1/tracker/owner/call" if for_owner else "/v1/tracker/call"
        may_wait = "wait" in tool or (isinstance(arguments, dict) and "waitMs" in arguments)
        body = {"tool": tool, "arguments": arguments}
        reply: _Reply = self.request("POST", path, body, _Reply, wait_ms=limits.WAIT_MS * may_wait)
        return self.decode(reply.result, Any)

    def dispatch[T](self, command: wire.Command, reply: TypeForm[T]) -> T:
        wait_ms = command.wait_ms if isinstance(command, wire.Subscribe) else 0
        enveloped: _Reply = self.request(
            "POST", DISPATCH, envelope(command), _Reply, wait_ms=wait_ms
        )
        return self.decode(enveloped.result, reply)

    def bootstrap(self, command: wire.Bootstrap) -> Iterator[bytes]:
        with self.stream("POST", DISPATCH, envelope(command), "application/x-ndjson") as response:
            yield from response.iter_bytes()

    def request[T](
        self, method: str, path: str, body: object, reply: TypeForm[T], wait_ms: int = 0
    ) -> T:
        with self.stream(method, path, body, wait_ms=wait_ms) as response:
            return self.decode(response.read(), reply)

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        body: object = None,
        accept: str = "application/json",
        wait_ms: int = 0,
    ) -> Iterator[httpx.Response]:
        """A successful response, still to be read."""
        content = None if body is None else encode_arguments(body)
        headers = {"Accept": accept, "Content-Type": "application/json"}
        timeout = httpx.Timeout(self.timeout, read=self.timeout + wait_ms / 1000)
        with (
            self.reaching(),
            self.http.stream(
                method, path, content=content, headers=headers, timeout=timeout
            ) as got,
        ):
            self.check(got)
            yield got

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Put any request of `self.http` inside this."""
        try:
            yield
        except httpx.TimeoutException:
            raise self.unreachable("it did not answer in time") from None
        except httpx.HTTPError as error:
            raise self.unreachable(str(error) or "the connection was cut") from None

    def check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        try:
            raise from_reply(response.status_code, msgspec.json.decode(response.read(), type=Json))
        except msgspec.DecodeError, KeyError:
            # Not Muster's answer but a proxy's or a portal's, so it settles nothing.
            raise self.unreachable(f"it answered HTTP {response.status_code}") from None

    def decode[T](self, data: bytes | str | msgspec.Raw, reply: TypeForm[T]) -> T:
        try:
            decoded: T = msgspec.json.decode(data, type=reply)
        except msgspec.DecodeError as error:
            raise self.unreachable(f"its answer is not Muster's: {error}") from None
        return decoded

    def unreachable(self, why: str) -> Unavailable:
        if re.search("(Hostname|IP address) mismatch", why):
            why = "its certificate is for another name; put a name that it lists in the address"
        elif "certificate has expired" in why:
            why = "its certificate has expired; renew it, and restart the service"
        elif "CERTIFICATE_VERIFY_FAILED" in why:
            why = "its certificate is not trusted; name it with --ca-file or MUSTER_CA_FILE"
        why = re.sub(r"^\[Errno -?\d+\] ", "", why)
        return Unavailable(f"cannot reach the service at {self.endpoint.url}: {why}", "unreachable")


def envelope(command: wire.Command) -> wire.Envelope:
    return wire.Envelope("tracker_sync", 1, command)


def _tls_context(endpoint: Endpoint) -> ssl.SSLContext | None:
    """None for plain HTTP: loading the system's certificates takes tens of milliseconds."""
    if not endpoint.is_encrypted:
        return None
    context = ssl.create_default_context()
    if endpoint.ca_file:
        try:
            context.load_verify_locations(endpoint.ca_file)
        except OSError as error:
            raise BadInput(f"cannot use {endpoint.ca_file} as a certificate: {error}") from None
    return context
