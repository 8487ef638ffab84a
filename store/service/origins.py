"""Keeps web pages out: both those that call across origins and those that rebind a name to here."""

from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from store.model.refusals import Forbidden
from store.service.web import refuse


class OwnOriginOnly:
    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self.app = app
        self.names = {"localhost", *(_hostname(name) for name in names)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._objection(Headers(scope=scope))
        await (refuse(refusal) if refusal else self.app)(scope, receive, send)

    def _objection(self, headers: Headers) -> Forbidden | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _hostname(host)
        # Only a name can be rebound, so any address will do.
        if name not in self.names and not _is_address(name):
            return Forbidden(
                f"this service does not answer to the name {name[:100]!r}; "
                "if it should, start it with `--allow-host` and that name",
                "unknown_host",
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return Forbidden(
                "this service takes no calls from other sites' pages", "foreign_origin"
            )
        return None


def _hostname(host: str) -> str:
    try:
        return (urlsplit(host if "//" in host else f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
