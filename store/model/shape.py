"""What every struct that leaves the process has in common."""

from itertools import repeat
from typing import Any

import msgspec

from store.model.refusals import BadInput

Json = dict[str, Any]

_SORTING = msgspec.json.Encoder(order="sorted")


class Shape(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """Snake case in Python, camel case in JSON, where a field at its default is left out.

    None ever refers back to itself, so the garbage collector need not track them.
    """


def always[T](default: T) -> T:
    """A default that is written out, for fields that readers expect even when null or empty."""
    # msgspec omits only plain defaults, never the product of a custom factory.
    factory: Any = default.copy if isinstance(default, list) else repeat(default).__next__
    field: T = msgspec.field(default_factory=factory)
    return field


def as_json(shape: msgspec.Struct) -> Json:
    fields: Json = msgspec.to_builtins(shape)
    return fields


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def encode_arguments(arguments: object) -> bytes:
    try:
        return msgspec.json.encode(arguments)
    except UnicodeEncodeError:
        raise BadInput("the arguments hold text that is not valid Unicode") from None


def canonical(value: object) -> bytes:
    """Compact, key-sorted JSON: the form that is hashed."""
    return _SORTING.encode(value)
