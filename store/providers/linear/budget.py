"""The hour's requests and complexity points, shared by every process on a store.

Linear's headers are the truth. Between replies its allowances refill steadily, and so does this
estimate. Background work leaves a reserve, so that an import never starves an agent's call.
"""

from collections.abc import Mapping

import msgspec

from store.db import settings
from store.db.database import Database
from store.model import times
from store.providers.linear.errors import RateLimited

SETTING = "linear_budget"
RESERVE = 0.1
HOUR = 3600
DEFAULT_PAUSE_SECONDS = 60
METERS = ("requests", "complexity")


class Meter(msgspec.Struct):
    limit: float
    remaining: float


class Reading(msgspec.Struct):
    key: str = ""
    """The fingerprint of the key that it was taken with."""
    at: float = 0
    meters: dict[str, Meter] = msgspec.field(default_factory=dict)
    paused_until: float = 0


class Budget:
    def __init__(self, db: Database, key: str, clock: times.Clock = times.system_clock) -> None:
        self._db = db
        self._key = key
        self._clock = clock

    def admit(self, *, background: bool) -> None:
        """Refuse, with the time to come back, a request that the hour has no room for."""
        with self._db.reading():
            reading = self._read()
        now = self._clock()
        if reading.paused_until > now:
            raise _limited("Linear's rate limit is spent", reading.paused_until)
        for name, meter in reading.meters.items():
            floor = 1 + (meter.limit * RESERVE if background else 0)
            refilled_at = reading.at + (floor - meter.remaining) / meter.limit * HOUR
            if refilled_at > now:
                state = "down to the share kept for agents' calls" if background else "spent"
                raise _limited(f"this hour's Linear {name} budget is {state}", refilled_at)

    def observe(self, headers: Mapping[str, str]) -> None:
        if meters := _meters(headers):
            self._update(at=self._clock(), meters=meters)

    def refused(self, headers: Mapping[str, str]) -> RateLimited:
        """Note that Linear refused a request for its rate, and say until when."""
        now = self._clock()
        spent = [
            name
            for name in (*METERS, "endpoint-requests")
            if _number(headers, f"x-ratelimit-{name}-remaining") == 0
        ]
        resets = [(_number(headers, f"x-ratelimit-{name}-reset") or 0) / 1000 for name in spent]
        if wait := _number(headers, "retry-after"):
            resets = [now + wait]
        until = min(
            max([r for r in resets if r > now] or [now + DEFAULT_PAUSE_SECONDS]), now + HOUR
        )
        # One endpoint's own limit says nothing about the others.
        if spent != ["endpoint-requests"]:
            self._update(paused_until=until)
        return _limited("Linear's rate limit is spent", until)

    def _read(self) -> Reading:
        reading = settings.read(self._db, SETTING, Reading, Reading())
        return reading if reading.key == self._key else Reading(self._key)

    def _update(self, **changes: object) -> None:
        with self._db.writing():
            settings.write(self._db, SETTING, msgspec.structs.replace(self._read(), **changes))


def _meters(headers: Mapping[str, str]) -> dict[str, Meter]:
    meters = {}
    for name in METERS:
        limit = _number(headers, f"x-ratelimit-{name}-limit")
        remaining = _number(headers, f"x-ratelimit-{name}-remaining")
        if limit and remaining is not None:
            meters[name] = Meter(limit, remaining)
    return meters


def _number(headers: Mapping[str, str], name: str) -> float | None:
    text = headers.get(name, "")
    return float(text) if text.replace(".", "", 1).isdecimal() else None


def _limited(why: str, until: float) -> RateLimited:
    return RateLimited(why, times.now(lambda: until))
