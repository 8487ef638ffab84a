"""Dates as Linear writes them, as spreadsheets write them back, and as people type them."""

import re
from datetime import datetime, timedelta
from typing import Literal

lazy from dateutil import parser

from store.model.refusals import BadInput

Order = Literal["dmy", "mdy"]

_MONTHS = {
    name: f"{number:02}"
    for number, name in enumerate(
        ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"), 1
    )
}
_JAVASCRIPT = re.compile(r"\w{3} (\w{3}) (\d\d) (\d{4}) (\d\d:\d\d:\d\d) GMT([+-]\d{4})")
_WEEKDAY_OR_TIME = r"(?:[A-Za-z]++\.?|\d\d?:[\d:]++(?: ?[AaPp][Mm])?),? "
_YEAR_LAST = re.compile(rf"(?:{_WEEKDAY_OR_TIME})?+(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)\b")
_DAYS_SINCE_1900 = re.compile(r"\d{5}([.,]\d+)?")
_UNIX_TIME = re.compile(r"\d{10}(\d{3})?")
_ZONE_HOURS = {
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
}

has_year_last = _YEAR_LAST.match


class Dates:
    """Whether 01/02/2024 is in January is settled for a whole file, by its other dates."""

    def __init__(self, order: Order | None = None) -> None:
        self._order = order
        self._evidence: dict[Order, str] = {}
        self._doubt: str | None = None

    def observe(self, where: str, text: str) -> None:
        if self._order or not (found := _YEAR_LAST.match(text)):
            return
        first, second = int(found[1]), int(found[3])
        if first > 12 >= second or (found[2] == "." and second <= 12):
            self._evidence.setdefault("dmy", f"`{text}` ({where})")
        elif second > 12 >= first:
            self._evidence.setdefault("mdy", f"`{text}` ({where})")
        elif first != second:
            self._doubt = self._doubt or f"`{text}` ({where})"

    def settle(self) -> None:
        """Call this once every date has been observed."""
        if len(self._evidence) == 1:
            [self._order] = self._evidence
        elif self._doubt:
            raise BadInput(
                f"the date {self._doubt} could have its day or its month first; "
                "add `--dates dmy` or `--dates mdy`"
            )

    def parse(self, text: str) -> datetime:
        """Raises ValueError or OverflowError, as the parsers behind it do."""
        if (found := _JAVASCRIPT.match(text)) and found[1] in _MONTHS:
            month, day, year, time, zone = found.groups()
            return datetime.fromisoformat(f"{year}-{_MONTHS[month]}-{day}T{time}{zone}")
        if _DAYS_SINCE_1900.fullmatch(text):
            seconds = round(float(text.replace(",", ".")) * 86400)
            return datetime(1899, 12, 30) + timedelta(seconds=seconds)
        if _UNIX_TIME.fullmatch(text):
            return datetime(1970, 1, 1) + timedelta(milliseconds=int(text.ljust(13, "0")))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return self._parse_freely(text[:100])

    def _parse_freely(self, text: str) -> datetime:
        day_first = self._order == "dmy" and bool(_YEAR_LAST.match(text))
        # dateutil would read GMT+2 as POSIX does: two hours behind.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)", "", text)
        readings = {
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_offset)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        }
        if len(readings) > 1:
            raise ValueError("it lacks a year, a month or a day")
        return readings.pop()


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if seconds is not None or zone is None:
        return seconds
    if zone not in _ZONE_HOURS:
        raise ValueError(f"the zone {zone} is unknown or ambiguous")
    return _ZONE_HOURS[zone] * 3600
