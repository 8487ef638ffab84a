"""The `muster` command. It finds a subcommand without importing the others."""

import os
import sys
from importlib import import_module

import click

from app.cli.session import Session
from store.model.refusals import Refusal

COMMANDS = {
    "Everyday": {
        "issues": ("new", "edit", "comment", "show", "list", "search", "ready", "claim"),
        "terminal": ("demo",),
    },
    "The fleet's work": {
        "workflow": ("ask", "run", "bundle", "drift", "log"),
        "mailbox": ("mailbox", "answer", "wake"),
        "planning": ("project", "cycle"),
        "releases": ("releases",),
        "evidence": ("evidence",),
    },
    "Agents": {"agents": ("mcp", "setup", "prime"), "call": ("call",)},
    "Other machines": {
        "serving": ("serve", "token", "pair"),
        "remote": ("connect", "disconnect", "sync", "outbox"),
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


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        defined = vars(import_module(f"app.cli.{_MODULE_OF[cmd_name]}")).values()
        commands = (each for each in defined if isinstance(each, click.Command))
        return next(each for each in commands if each.name == cmd_name)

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
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("--as", "who", metavar="WHO", help="Act as owner, lead or a named worker.")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
@click.version_option(package_name="muster")
@click.pass_context
def muster(ctx: click.Context, who: str | None, as_json: bool) -> None:
    """An issue tracker for one owner and a fleet of coding agents.

    With no command, it opens the terminal UI.
    """
    session = ctx.ensure_object(Session)
    session.who, session.as_json = who, as_json
    if ctx.invoked_subcommand is None:
        import_module("app.cli.terminal").open_terminal(session)


def main(arguments: list[str] | None = None) -> None:
    session = Session()
    try:
        muster.main(arguments, prog_name="muster", obj=session)
    except Refusal as refusal:
        session.report(refusal)
        sys.exit(refusal.exit_code)
    except BrokenPipeError:
        # The reader has what it wanted. Python would complain when it flushed at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        session.close()
