"""Makes another tracker's text fit to store, and says what that changed."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

from store.model import limits
from store.providers.imports.incoming import Event, Incoming, Issue
from store.tools.catalog import holds_nul

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_encode_lines = msgspec.json.Encoder().encode_lines

_LINES = dict.fromkeys(("name", "display_name", "key"), limits.NAME_CHARS)
_LINES["title"] = limits.TITLE_CHARS
_TEXTS = dict.fromkeys(("description", "body", "content", "quoted_text"), limits.TEXT_CHARS)


def storable(value: Any) -> Any:
    """A copy with U+FFFD in place of each NUL and lone surrogate, at any depth."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [storable(each) for each in value]
    if isinstance(value, dict):
        return {storable(name): storable(each) for name, each in value.items()}
    if isinstance(value, msgspec.Struct):
        return type(value)(**storable(msgspec.structs.asdict(value)))
    return value


def as_lines(records: list[Any], note: Callable[[Any, str], None]) -> bytes:
    """Records of one kind as JSON lines. They are mended in place, and each loss is noted."""
    losses = list(_fit(records))
    try:
        lines = _encode_lines(records)
        is_storable = not holds_nul(lines)
    except UnicodeEncodeError:
        is_storable = False
    if not is_storable:
        for place, record in enumerate(records):
            if (mended := storable(record)) != record:
                records[place] = mended
                losses.append((place, "characters that cannot be stored were replaced with \ufffd"))
        lines = _encode_lines(records)
    for place, reason in losses:
        note(records[place], reason)
    return lines


def _fit(records: list[Any]) -> Iterator[tuple[int, str]]:
    """Put names on one line, and cut text to the limits. Yields where and why for each cut."""
    kind: type = type(records[0])
    for field, limit in _limits(kind):
        is_line = field in _LINES
        for place, text in enumerate(map(attrgetter(field), records)):
            if not text:
                continue
            if is_line and not (text.isprintable() and text == text.strip()):
                text = " ".join(filter(None, map(str.strip, text.splitlines())))
                setattr(records[place], field, text)
            if len(text) > limit:
                yield place, _cut(records[place], field, limit)


def _cut(record: Incoming | Event, field: str, limit: int) -> str:
    text = getattr(record, field)
    setattr(record, field, text[: limit - 1] + "…")
    reason = f"the {field} was cut to {limit:,} characters"
    if field == "title" and isinstance(record, Issue):
        record.description = f"{text}\n\n{record.description or ''}".rstrip()
        reason += "; all of it heads the description"
    return reason


@cache
def _limits(kind: type[msgspec.Struct]) -> list[tuple[str, int]]:
    return [pair for pair in (_LINES | _TEXTS).items() if pair[0] in kind.__struct_fields__]
