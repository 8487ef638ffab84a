"""Times are UTC ISO strings with milliseconds, so they sort as text."""

import re
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

import msgspec

from store.model.refusals import Refusal

Clock = Callable[[], float]
"""Seconds since the epoch."""

system_clock: Clock = time.time

_AGO = (
    r"-P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?"
    r"(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?"
)
_AGO_SECONDS = (365 * 86400, 30 * 86400, 7 * 86400, 86400, 3600, 60, 1)


def stamp(moment: datetime) -> str:
    """A moment with no zone is taken as UTC, never as this machine's local time."""
    utc = moment if moment.tzinfo in (None, UTC) else moment.astimezone(UTC)
    text: str = msgspec.to_builtins(utc)
    return f"{text[:23]}Z" if utc.microsecond else f"{text[:19]}.000Z"


def now(clock: Clock = system_clock) -> str:
    return stamp(datetime.fromtimestamp(clock(), UTC))


def next_write_time(clock: Clock, previous: str) -> str:
    """Later than `previous` even if the clock stands still or steps back."""
    current = now(clock)
    return current if current > previous else shifted(previous, milliseconds=1)


def shifted(at: str, **by: float) -> str:
    return stamp(datetime.fromisoformat(at) + timedelta(**by))


def elapsed_ms(start: str, end: str) -> int:
    span = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    return span // timedelta(milliseconds=1)


def lower_bound(argument: str, text: str, current: str) -> str:
    """An ISO date, an ISO time or a negative duration such as `-P1D`, as a time."""
    try:
        if ago := re.fullmatch(_AGO, text.upper()):
            parts = zip(ago.groups("0"), _AGO_SECONDS, strict=True)
            return shifted(current, seconds=-sum(float(n) * unit for n, unit in parts))
        return stamp(datetime.fromisoformat(text))
    except ValueError, OverflowError:
        raise Refusal(
            f"`{argument}` cannot be `{text}`; use a date (2026-03-01), "
            "a time (2026-03-01T09:00:00Z) or a negative duration (-P1D, -PT2H)"
        ) from None


def calendar_date(argument: str, text: str) -> str:
    """The day as the writer named it: a time and zone after it never move it."""
    try:
        return date.isoformat(datetime.fromisoformat(text))
    except ValueError:
        raise Refusal(f"`{argument}` cannot be `{text}`; use a date like 2026-03-01") from None
