"""What every command shares: whose home, who is calling, and how results are printed."""

import os
import sys
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import click

from app.cli.printing import plain
from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import OWNER, Caller, unnamed_worker
from store.model.refusals import Forbidden, Refusal
from store.model.shape import encode
from store.service.desk import Desk

AGENT_VARIABLES = ("CLAUDECODE", "CODEX_SANDBOX", "CURSOR_AGENT", "GEMINI_CLI")


class Session:
    def __init__(self) -> None:
        self.who: str | None = None
        self.as_json = False

    @cached_property
    def home(self) -> Home:
        return Home.from_environment()

    @cached_property
    def tracker(self) -> Tracker:
        return self.home.open_tracker()

    @cached_property
    def caller(self) -> Caller:
        """Never the owner by default."""
        who = self.who or os.environ.get("MUSTER_AS")
        if not who:
            return Caller.of(unnamed_worker(os.fsencode(worktree())))
        caller = Caller.named(who)
        return self.owner() if caller.role == "owner" else caller

    def owner(self) -> Caller:
        """The owner, for the owner's own commands. This guards against accidents, not attacks."""
        named = {(who or "owner").lower() for who in (self.who, os.environ.get("MUSTER_AS"))}
        if others := named - {"owner"}:
            raise Forbidden(f"only the owner does this, and you are acting as {min(others)}")
        if variable := agent_variable():
            raise Forbidden(
                f"only the owner does this, and {variable} marks a coding agent's shell"
            )
        if not sys.stdin.isatty():
            raise Forbidden("only the owner does this: run it in a terminal, or use an owner token")
        return Caller.of(OWNER)

    def call(self, tool: str, arguments: object, *, as_owner: bool = False) -> Any:
        caller = self.owner() if as_owner else self.caller
        return Desk(self.home, self.tracker, Path.cwd()).call(caller, tool, arguments)

    def show(self, result: Any, for_people: Callable[[Any], str]) -> None:
        """Print the result as JSON if that was asked for, or else as `for_people` words it."""
        click.echo(encode(result) if self.as_json else for_people(result))

    def report(self, refusal: Refusal) -> None:
        if self.as_json:
            click.echo(encode(refusal.as_json()))
        else:
            click.echo(f"muster: {plain(str(refusal))}", err=True)

    def close(self) -> None:
        if "tracker" in vars(self):
            self.tracker.close()


def with_session(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--json` and `--as`, and the session as its first argument."""

    @click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
    @click.option("--as", "who", metavar="WHO", help="Act as owner, lead or a named worker.")
    @wraps(function)
    def command(as_json: bool, who: str | None, **arguments: Any) -> None:
        session = click.get_current_context().ensure_object(Session)
        session.as_json, session.who = as_json or session.as_json, who or session.who
        function(session, **arguments)

    return command


def agent_variable() -> str | None:
    return next((name for name in AGENT_VARIABLES if os.environ.get(name)), None)


def worktree() -> Path:
    """The top of the git worktree that holds this folder, or else the folder."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
