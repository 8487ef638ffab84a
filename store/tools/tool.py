"""What a tool is: a struct of arguments with its rule as a method.

The class name gives the tool's name, the docstring its description, and the fields its schema and
validation. `UNSET` means that an argument was left out, which is not the same as null.
"""

import re
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from store.model import limits
from store.model.actors import Role
from store.model.ids import UUID_PATTERN
from store.model.refusals import Refusal
from store.tools.context import Tx

type Opt[T] = T | UnsetType

Ref = Annotated[str, Meta(min_length=1, max_length=512)]
Refs = Annotated[list[Ref], Meta(max_length=limits.LIST_ITEMS)]
Key = Annotated[str, Meta(min_length=1, max_length=256)]
NewId = Annotated[str, Meta(pattern=UUID_PATTERN)]
Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARS)]
Title = Annotated[str, Meta(min_length=1, max_length=limits.TITLE_CHARS)]
Text = Annotated[str, Meta(max_length=limits.TEXT_CHARS)]
Note = Annotated[str, Meta(max_length=4000)]
Query = Annotated[str, Meta(max_length=1000)]
Priority = Annotated[int, Meta(ge=0, le=4)]
Limit = Annotated[int, Meta(ge=1, le=250)]
Count = Annotated[int, Meta(ge=0, le=limits.SAFE_INTEGER)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
WaitMs = Annotated[int, Meta(ge=0, le=limits.WAIT_MS)]
OrderBy = Literal["createdAt", "updatedAt"]

OWNERS: frozenset[Role] = frozenset(("owner", "device"))
DIRECTORS: frozenset[Role] = OWNERS | {"lead"}
WRITERS: frozenset[Role] = DIRECTORS | {"worker"}
READERS: frozenset[Role] = WRITERS | {"viewer"}


class Tool(msgspec.Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    roles: ClassVar[frozenset[Role]] = READERS
    """Who may call it."""
    offered_to: ClassVar[frozenset[Role] | None] = None
    """Who is told of it, where that is fewer: the rule then refuses the others in its own words."""

    @classmethod
    @cache
    def tool_name(cls) -> str:
        return re.sub("(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @property
    def needs_lock(self) -> bool:
        """Whether it changes anything, journalled or not."""
        return False

    def run(self, tx: Tx) -> Any:
        raise NotImplementedError

    def given(self) -> dict[str, Any]:
        """The arguments that the caller set, under their JSON names."""
        names = zip(self.__struct_encode_fields__, msgspec.structs.astuple(self), strict=True)
        return {name: value for name, value in names if value is not UNSET}

    def gives(self, argument: str) -> bool:
        return getattr(self, self._field_names().get(argument, ""), UNSET) is not UNSET

    @classmethod
    @cache
    def _field_names(cls) -> dict[str, str]:
        return dict(zip(cls.__struct_encode_fields__, cls.__struct_fields__, strict=True))


class Wait(Tool, kw_only=True):
    """A read that may hold the call open until it has something to say."""

    wait_ms: WaitMs = limits.WAIT_MS


class NotYet(msgspec.Struct):
    """A waiting tool's way to say: run `retry` after the next commit, or else give `result`."""

    result: Any
    retry: Wait


class Write(Tool, kw_only=True):
    roles = WRITERS
    stands_alone: ClassVar[bool] = False
    """Whether it is barred from transactions."""

    idempotency_key: Opt[Key] = UNSET

    @property
    def needs_lock(self) -> bool:
        return True


def require(tool: Tool, why: str, *fields: str) -> None:
    missing = [f"`{name}`" for name in fields if not tool.gives(name)]
    if missing:
        raise Refusal(f"{why} needs {' and '.join(missing)}")


def forbid(tool: Tool, why: str, *fields: str) -> None:
    present = [f"`{name}`" for name in fields if tool.gives(name)]
    if present:
        raise Refusal(f"{' and '.join(present)} cannot be used {why}")


def filled(argument: str, text: str) -> str:
    if not text.strip():
        raise Refusal(f"`{argument}` cannot be blank")
    return text


def one_line(argument: str, text: str) -> str:
    return " ".join(line.strip() for line in filled(argument, text).splitlines() if line.strip())


def assign(record: msgspec.Struct, tool: Tool, *fields: str) -> None:
    """Copy the arguments that were given into the record's fields of the same names."""
    for field in fields:
        if (value := getattr(tool, field)) is not UNSET:
            setattr(record, field, value)


def whole(number: float) -> int | float:
    """So that an estimate of 3 does not come back as 3.0."""
    return int(number) if number == int(number) else number
