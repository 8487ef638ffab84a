"""The `muster` command. It finds a subcommand without importing the others."""

import io
import os
import sys
from importlib import import_module
from itertools import takewhile
from typing import NoReturn

import click

from app.cli.session import Session, examples
from store.model.refusals import Refusal, Unavailable, suggestion

COMMANDS = {
    "Everyday": {
        "editing": ("new", "edit", "comment"),
        "showing": ("show",),
        "listing": ("list", "search", "ready"),
        "labels": ("label",),
        "terminal": ("demo",),
    },
    "The fleet's work": {
        "reporting": ("claim", "report", "ask"),
        "runs": ("run",),
        "bundles": ("bundle",),
        "mailbox": ("mailbox", "answer", "wake"),
        "history": ("log", "drift"),
        "planning": ("project", "cycle"),
        "releases": ("releases",),
        "evidence": ("evidence",),
    },
    "Agents and scripts": {
        "agents": ("mcp", "setup", "prime"),
        "call": ("call",),
        "completion": ("completion",),
    },
    "Other machines": {
        "serving": ("serve", "token", "pair"),
        "remote": ("connect", "disconnect", "sync"),
        "outbox": ("outbox",),
    },
    "Data in and out": {
        "importing": ("import",),
        "backup": ("export", "restore"),
        "doctor": ("doctor",),
        "linear": ("linear",),
        "cutover": ("cutover",),
        "backends": ("init", "backend"),
    },
}
"""Heading in the help → module in this package → the commands that it defines."""

_MODULE_OF = {
    name: module
    for modules in COMMANDS.values()
    for module, names in modules.items()
    for name in names
}

_KNOWN_ELSEWHERE = {
    "add": "muster new TITLE",
    "create": "muster new TITLE",
    "update": "muster edit KEY",
    "close": "muster edit KEY --state Done --as owner",
    "done": "muster edit KEY --state Done --as owner",
    "ls": "muster list",
    "backup": "muster export FILE",
    "tui": "muster",
}
"""What people type out of habit. The nearest spelling would send them the wrong way."""


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        defined = vars(import_module(f"app.cli.{_MODULE_OF[cmd_name]}")).values()
        commands = (each for each in defined if isinstance(each, click.Command))
        return next(each for each in commands if each.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULE_OF and not ctx.resilient_parsing:
            advice = suggestion(args[0], _MODULE_OF) or "`muster --help` lists them"
            if meant := _KNOWN_ELSEWHERE.get(args[0]):
                advice = f"use `{meant}`"
            ctx.fail(f"no command `{args[0]}`; {advice}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, modules in COMMANDS.items():
            commands = [self.get_command(ctx, name) for names in modules.values() for name in names]
            with formatter.section(heading):
                formatter.write_dl(
                    [(c.name or "", c.get_short_help_str(66)) for c in commands if c]
                )


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("muster demo", 'muster new "Retry on timeout" -p high', "muster list --help"),
)
@click.option("--as", "who", metavar="WHO", help="Act as owner, lead or a named worker.")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
@click.option("--scratch", metavar="NAME", help="Open a copy made by `muster linear import`.")
@click.option("--version", is_flag=True, help="Show the version and exit.")
@click.pass_context
def muster(
    ctx: click.Context, who: str | None, as_json: bool, scratch: str | None, version: bool
) -> None:
    """An issue tracker for one owner and a fleet of coding agents.

    With no command, it opens the terminal UI.
    """
    session = ctx.ensure_object(Session)
    session.who, session.as_json, session.scratch = who, as_json, scratch
    if version:
        number = import_module("importlib.metadata").version("muster")
        session.show({"version": number}, lambda _: f"muster, version {number}")
        ctx.exit()
    if scratch and os.environ.get("MUSTER_URL", "").strip():
        ctx.fail("a scratch store is on this machine; unset MUSTER_URL to open it")
    if ctx.invoked_subcommand is None:
        import_module("app.cli.terminal").open_terminal(session)


def main(arguments: list[str] | None = None) -> NoReturn:
    """Exit 0 done, 1 refused, 2 usage, 3 unreachable or damaged, 130 interrupted."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    session = Session()
    try:
        code = _run(session, arguments)
    except OSError:
        code = Unavailable.exit_code  # Not even the error could be printed.
    finally:
        session.close()
        _drop_what_cannot_be_written()
    sys.exit(code)


def _run(session: Session, arguments: list[str]) -> int:
    try:
        if "_MUSTER_COMPLETE" in os.environ:
            muster.main(arguments, prog_name="muster", obj=session)
        with muster.make_context("muster", arguments.copy(), obj=session) as context:
            muster.invoke(context)
        return 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except Refusal as refusal:
        session.report(refusal)
        return refusal.exit_code
    except click.ClickException as error:
        # Parsing may have failed before it reached `--json`.
        session.as_json = "--json" in takewhile(lambda each: each != "--", arguments)
        _report_usage(session, error)
        return error.exit_code
    except (KeyboardInterrupt, EOFError, click.Abort):
        session.report(Refusal("interrupted", "interrupted"))
        return 130
    except BrokenPipeError:
        return 0  # The reader has what it wanted.
    except OSError as error:
        session.report(Unavailable(_in_words(error)))
        return Unavailable.exit_code


def _report_usage(session: Session, error: click.ClickException) -> None:
    if session.as_json:
        session.report(Refusal(error.format_message(), "usage"))
    else:
        shown = io.StringIO()
        error.show(shown)
        session.note(shown.getvalue().rstrip())


def _in_words(error: OSError) -> str:
    if error.filename:
        return f"cannot use {error.filename}: {error.strerror}"
    try:
        os.getcwd()
    except FileNotFoundError:
        return "the folder that you are in has been deleted; change to another"
    return f"cannot read or write: {error.strerror or error}"


def _drop_what_cannot_be_written() -> None:
    """Or Python would fail again, aloud, when it flushed at exit."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
