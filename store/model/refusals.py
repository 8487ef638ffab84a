"""Every way that Muster says no. Each carries a reason code and a sentence that names the fix."""

from collections.abc import Iterable
from typing import Any
lazy import difflib


class Refusal(Exception):
    """A rule said no, and nothing changed. A refused write is journalled under its key."""

    default_reason = "invalid_request"
    http_status = 409
    exit_code = 1

    def __init__(self, detail: str, reason: str | None = None, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.reason = reason or self.default_reason
        self.extra = extra
        """More fields for the reply, such as `conflicts` and `syncId`."""
        self.of_write = False

    def __str__(self) -> str:
        return f"Write refused ({self.reason}): {self.detail}" if self.of_write else self.detail

    def as_json(self) -> dict[str, Any]:
        return {"outcome": "refused", "reason": self.reason, "message": str(self), **self.extra}


class Unknown(Refusal):
    """A name that matches no record."""


class BadInput(Refusal):
    """The call is malformed, so no rule saw it and nothing is journalled."""

    http_status = 400


class Unauthenticated(Refusal):
    default_reason = "unauthenticated"
    http_status = 401


class Forbidden(Refusal):
    """The caller's role may not do this at all."""

    default_reason = "forbidden"
    http_status = 403


class Unavailable(Refusal):
    """The store or service cannot be used just now. Trying again later is safe."""

    default_reason = "unavailable"
    http_status = 503
    exit_code = 3


class Damaged(Unavailable):
    default_reason = "store_damaged"

    @classmethod
    def by(cls, file: str, cause: object, remedy: str | None = None) -> Damaged:
        remedy = remedy or "`muster restore FILE` brings back an export"
        return cls(f"{file} is damaged ({cause}); `muster doctor` says more, and {remedy}")


def unknown(kind: str, name: str, choices: Iterable[str] = (), hint: str = "") -> Unknown:
    """A refusal for a name that matches nothing, with the nearest ones that would."""
    advice = suggestion(name, choices) or hint
    return Unknown(f"no {kind} `{name}`" + (f"; {advice}" if advice else ""))


def from_reply(status: int, reply: dict[str, Any]) -> Refusal:
    """The refusal that a service sent: the inverse of `as_json`."""
    kinds = {kind.http_status: kind for kind in (Unauthenticated, Forbidden, Refusal)}
    is_malformed = status in (400, 413, 422)
    kind = BadInput if is_malformed else kinds.get(status, Unavailable)
    reason, message = str(reply["reason"]), str(reply["message"])
    detail = message.removeprefix(f"Write refused ({reason}): ")
    named = ("outcome", "reason", "message", "result", "op", "schemaVersion")
    refusal = kind(detail, reason)
    refusal.extra = {name: value for name, value in reply.items() if name not in named}
    refusal.of_write = detail != message
    return refusal


def suggestion(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    by_lowercase = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(name.lower()[:100], by_lowercase, n=3, cutoff=cutoff)
    return f"did you mean {' or '.join(f'`{by_lowercase[n]}`' for n in near)}?" if near else ""
