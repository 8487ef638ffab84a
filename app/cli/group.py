"""The `muster` command as click reads it: the global options, the help, and mistakes."""

import io
import os
import re
from itertools import takewhile
lazy from importlib import metadata

import click

from app.cli import everyday
from app.cli.commands import COMMANDS, MODULE_OF, find
from app.cli.options import declared, examples, for_click
from app.cli.session import Session, named_url
from store.model.refusals import Refusal, suggestion
lazy from app.cli.terminal import open_terminal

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
        return list(MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULE_OF:
            return None
        found = find(cmd_name, (click.Command, everyday.Command))
        return for_click(found) if isinstance(found, everyday.Command) else found

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in MODULE_OF and not ctx.resilient_parsing:
            advice = suggestion(args[0], MODULE_OF) or "`muster --help` lists them"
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
@declared(everyday.AS)
@declared(everyday.JSON)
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
        number = metadata.version("muster")
        session.show({"version": number}, lambda _: f"muster, version {number}")
        ctx.exit()
    if scratch and named_url():
        ctx.fail("a scratch store is on this machine; unset MUSTER_URL to open it")
    if ctx.invoked_subcommand is None:
        open_terminal(session)


def run(session: Session, arguments: list[str]) -> int:
    try:
        if "_MUSTER_COMPLETE" in os.environ:
            muster.main(arguments, prog_name="muster", obj=session)
        with muster.make_context("muster", arguments.copy(), obj=session) as context:
            muster.invoke(context)
        return 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.ClickException as error:
        # Parsing may have failed before it reached `--json`.
        session.as_json = "--json" in takewhile(lambda each: each != "--", arguments)
        code = _report(session, error)
        if "--" not in arguments and any(re.match(r"-[^:=]* ", each) for each in arguments):
            session.note("Text that starts with a dash goes last, after `--`.")
        return code


def report_misuse(session: Session, command: everyday.Command, misuse: everyday.Misuse) -> int:
    parent = click.Context(muster, info_name="muster", **muster.context_settings)
    context = click.Context(for_click(command), parent, command.name)
    return _report(session, click.UsageError(str(misuse), context))


def _report(session: Session, error: click.ClickException) -> int:
    if session.as_json:
        session.report(Refusal(error.format_message(), "usage"))
    else:
        shown = io.StringIO()
        error.show(shown)
        session.note(shown.getvalue().rstrip())
    return error.exit_code
