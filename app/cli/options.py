"""Muster's kinds of value, shared options and everyday commands, as click takes them."""

import re
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import click
lazy from click.shell_completion import CompletionItem

from app.cli import everyday, kinds
from app.cli.printing import line
from app.cli.session import Session
from store.model.refusals import Refusal

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class Typed(click.ParamType[Any]):
    def __init__(self, kind: kinds.Kind) -> None:
        self.kind, self.name = kind, kind.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if ctx and ctx.resilient_parsing:
            return value  # Completing a line must not read standard input.
        try:
            return self.kind.parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str | None:
        return f"[{'|'.join(self.kind.choices)}]" if self.kind.choices else None

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        known = dict.fromkeys(self.kind.choices)
        if self.kind is kinds.KEY:
            known = _open_issues(ctx.ensure_object(Session), incomplete)
        return [
            CompletionItem(value, help=about)
            for value, about in known.items()
            if value.lower().startswith(incomplete.lower())
        ]


def _open_issues(session: Session, query: str) -> dict[str, Any]:
    wanted = kinds.given(state="open", query=query or None, fields=["title"], limit=100)
    try:
        issues = session.read("list_issues", wanted)["issues"]
    except Refusal:
        return {}
    return {line(issue["identifier"]): line(issue["title"]) for issue in issues}


def declared(parameter: everyday.Option | everyday.Argument) -> Decorator:
    shared: dict[str, Any] = {
        "type": parameter.kind and Typed(parameter.kind),
        "metavar": parameter.metavar,
    }
    if isinstance(parameter, everyday.Argument):
        count = -1 if parameter.multiple else 1
        return click.argument(parameter.name, nargs=count, required=parameter.required, **shared)
    return click.option(
        *parameter.spellings.split(),
        parameter.name,
        help=parameter.help,
        is_flag=parameter.kind is None or None,  # False would make its value optional.
        multiple=parameter.multiple,
        **shared,
    )


def together(*options: Decorator) -> Decorator:
    """Several options as one, for commands that share them."""
    return lambda command: reduce(lambda made, option: option(made), reversed(options), command)


PRIORITY, TEXT, KEY = Typed(kinds.PRIORITY), Typed(kinds.TEXT), Typed(kinds.KEY)
idempotency_key = declared(everyday.IDEMPOTENCY_KEY)


def with_session(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--json` and `--as`, and the session as its first argument."""
    return together(declared(everyday.JSON), declared(everyday.AS))(_in_session(function))


def _in_session(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def command(**values: Any) -> None:
        try:
            click.get_current_context().ensure_object(Session).run(function, values)
        except everyday.Misuse as misuse:
            raise click.UsageError(str(misuse)) from None

    return command


def examples(*commands: str) -> str:
    """The `epilog` of a command's help."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


class _TakesFilter(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        terms = [f"!{arg[1:]}" if re.match(r"-(@|[A-Za-z]+:)", arg) else arg for arg in args]
        return super().parse_args(ctx, terms)


def for_click(command: everyday.Command) -> click.Command:
    function = together(*map(declared, command.parameters))(_in_session(command.run))
    kind = _TakesFilter if command.takes_filter else click.Command
    return click.command(command.name, kind, epilog=examples(*command.examples))(function)
