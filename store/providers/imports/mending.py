"""Makes another tracker's text fit to store, and says what that changed."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec

from store.model import limits
from store.providers.imports.incoming import Event, Incoming, Issue

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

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


def fit(record: Incoming | Event) -> Iterator[str]:
    """Put names on one line and cut text to the limits, in place. Yields why for each cut."""
    for field, limit in _limits(type(record)):
        text = getattr(record, field)
        if not text:
            continue
        if field in _LINES and not (text.isprintable() and text == text.strip()):
            text = " ".join(filter(None, map(str.strip, text.splitlines())))
            setattr(record, field, text)
        if len(text) > limit:
            setattr(record, field, text[: limit - 1] + "…")
            reason = f"the {field} was cut to {limit:,} characters"
            if field == "title" and isinstance(record, Issue):
                record.description = f"{text}\n\n{record.description or ''}".rstrip()
                reason += "; all of it heads the description"
            yield reason


@cache
def _limits(kind: type[msgspec.Struct]) -> list[tuple[str, int]]:
    return [pair for pair in (_LINES | _TEXTS).items() if pair[0] in kind.__struct_fields__]
