"""Kinds of argument that several commands take."""

import sys
from typing import TYPE_CHECKING, Any

import click

from app.cli.printing import line
from app.cli.session import Session
from store.model import limits
from store.model.records import PRIORITY_LABELS
from store.model.refusals import BadInput, Refusal
from store.model.shape import Json

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

PRIORITIES = [label.lower() for label in PRIORITY_LABELS]


class Priority(click.Choice[str]):
    """By name or by number, as the number."""

    def __init__(self) -> None:
        super().__init__([*PRIORITIES[1:], PRIORITIES[0]], case_sensitive=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (digit := str(value).lower()) in ("0", "1", "2", "3", "4"):
            return int(digit)
        return PRIORITIES.index(super().convert(value, param, ctx))


class Text(click.ParamType[str]):
    """Text as given, or for `-` from standard input, which nothing else ever reads."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value != "-" or (ctx and ctx.resilient_parsing):
            return str(value)
        return read_input().replace("\r\n", "\n").rstrip("\n")


class Key(click.ParamType[str]):
    """An issue's key, which the shell can complete from the open issues."""

    name = "key"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        wanted = given(state="open", query=incomplete or None, fields=["title"], limit=100)
        try:
            issues = ctx.ensure_object(Session).read("list_issues", wanted)["issues"]
        except Refusal:
            return []
        return [
            CompletionItem(line(issue["identifier"]), help=line(issue["title"]))
            for issue in issues
            if issue["identifier"].lower().startswith(incomplete.lower())
        ]


PRIORITY, TEXT, KEY = Priority(), Text(), Key()

idempotency_key = click.option(
    "--idempotency-key",
    metavar="TEXT",
    help="Sending the same key again repeats the first result, not the write.",
)


def _direct(ctx: click.Context, _: click.Parameter, repo: str | None) -> None:
    ctx.ensure_object(Session).repo = repo


in_repo = click.option(
    "--repo",
    metavar="NAME",
    callback=_direct,
    expose_value=False,
    help="A registered project or a folder, if not this one.",
)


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
