"""Kinds of value that several commands take."""

import sys
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from store.model import limits
from store.model.records import PRIORITY_LABELS
from store.model.refusals import BadInput
from store.model.shape import Json


class Kind(Struct, frozen=True):
    name: str
    parse: Callable[[str], Any] = str
    """Raises `ValueError` with what to tell the user."""
    choices: tuple[str, ...] = ()


def one_of(*choices: str) -> Kind:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"{text!r} is not one of {', '.join(map(repr, choices))}.")
        return text.lower()

    return Kind("choice", parse, choices)


_PRIORITIES = [label.lower() for label in PRIORITY_LABELS]
_PRIORITY_NAME = one_of(*_PRIORITIES[1:], _PRIORITIES[0])


def _priority(text: str) -> int:
    is_number = text in ("0", "1", "2", "3", "4")
    return int(text) if is_number else _PRIORITIES.index(_PRIORITY_NAME.parse(text))


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not a whole number of 0 or more.")
    return int(text)


def _text(text: str) -> str:
    return read_input().replace("\r\n", "\n").rstrip("\n") if text == "-" else text


WORD = Kind("text")
KEY = Kind("key")
"""An issue's, which the shell can complete."""
TEXT = Kind("text", _text)
"""As given, or for `-` from standard input, which nothing else ever reads."""
COUNT = Kind("count", _count)
PRIORITY = Kind("priority", _priority, _PRIORITY_NAME.choices)


def read_input() -> str:
    data = sys.stdin.buffer.read(limits.REQUEST_BYTES + 1) if sys.stdin else b""
    if len(data) > limits.REQUEST_BYTES:
        raise BadInput(f"the input is over {limits.REQUEST_BYTES >> 20} MiB; send less at once")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"the input is not UTF-8 text (at byte {error.start}); convert it") from None


def given(**arguments: Any) -> Json:
    """The options that were set, as a tool's arguments: `due_date` becomes `dueDate`."""
    return {
        _camel(name): list(value) if isinstance(value, tuple) else value
        for name, value in arguments.items()
        if value is not None and value != ()
    }


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
