"""Days as people type them. They are days where the person is, not in UTC."""

import re
from datetime import date, datetime, timedelta

from store.model import times
from store.model.refusals import Refusal

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAMED = {"today": 0, "tomorrow": 1}


def local_day(at: str) -> date:
    return datetime.fromisoformat(at).astimezone().date()


def due_day(typed: str, now: str) -> str:
    """A date, `today`, `tomorrow`, `3d`, `2w` or the next such weekday, as a date."""
    word, today = typed.strip().lower(), local_day(now)
    weekdays = [n for n, name in enumerate(_WEEKDAYS) if len(word) > 2 and name.startswith(word)]
    if word in _NAMED:
        ahead = _NAMED[word]
    elif weekdays:
        ahead = (weekdays[0] - today.weekday() - 1) % 7 + 1
    elif span := re.fullmatch(r"\+?([0-9]{1,3}) ?([dw])", word):
        ahead = int(span[1]) * (7 if span[2] == "w" else 1)
    else:
        try:
            return times.calendar_date("due", typed.strip())
        except Refusal:
            raise Refusal(f"`{typed}` is not a day; use 2026-03-01, tomorrow, fri or 3d") from None
    return (today + timedelta(days=ahead)).isoformat()
