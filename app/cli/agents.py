"""`muster mcp`, `setup` and `prime`."""

import os
import re
from pathlib import Path
lazy import asyncio
lazy import signal

import click

from app.cli.options import examples, with_session
from app.cli.printing import line, paint, plain
from app.cli.session import Session, worktree
from store.model.actors import Caller
from store.model.refusals import Forbidden
from store.service.mcp_guide import INSTRUCTIONS
lazy from app.cli import agent_config
lazy from app.cli.counters import LocalCounter, RemoteCounter


def _checked_prefix(ctx: click.Context, param: click.Parameter, prefix: str) -> str:
    if not re.fullmatch("([A-Za-z0-9]{1,20}[_-])?", prefix):
        raise click.BadParameter("use a short word and an underscore, such as linear_")
    return prefix


prefix_option = click.option(
    "--prefix",
    default="",
    metavar="TEXT",
    callback=_checked_prefix,
    help="Put before each tool's name, such as linear_.",
)


@click.command(epilog=examples("muster mcp --as lark", "muster mcp --prefix linear_"))
@prefix_option
@with_session
def mcp(session: Session, prefix: str) -> None:
    """Serve the tools to an agent, as MCP on stdio."""
    counter: LocalCounter | RemoteCounter
    if session.connected:
        raise Forbidden(
            "this home is connected to a service, and an agent cannot borrow its token; give it "
            "MUSTER_URL and a MUSTER_TOKEN of its own, from `muster token create`"
        )
    if session.service:
        counter = RemoteCounter(session.service)
    else:
        secret = os.environ.get("MUSTER_TOKEN", "").strip()
        counter = LocalCounter(session.home, session.caller, secret)
    # Ctrl-C must not wait for calls in other threads. A write lands whole or not at all.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(counter.serve(prefix))


@click.command(epilog=examples("muster prime >> AGENTS.md"))
@with_session
def prime(session: Session) -> None:
    """Print the instructions that an agent gets over MCP."""
    session.show({"instructions": INSTRUCTIONS}, lambda _: INSTRUCTIONS)


@click.command(
    epilog=examples(
        "muster setup claude",
        "muster setup codex --user",
        "muster setup cursor --as lark --dry-run",
    )
)
@click.argument("agent", type=click.Choice(["claude", "codex", "cursor"], case_sensitive=False))
@click.option("--user", is_flag=True, help="For all your projects, not only this repository.")
@click.option("--file", type=click.Path(dir_okay=False, path_type=Path), help="Write this file.")
@prefix_option
@click.option("--dry-run", is_flag=True, help="Print the entry, and write nothing.")
@with_session
def setup(
    session: Session, agent: str, user: bool, file: Path | None, prefix: str, dry_run: bool
) -> None:
    """Add Muster to the MCP servers of Claude Code, Codex or Cursor.

    The rest of the agent's file is kept. With --as, the agent works under that name. A token is
    never written: the entry passes MUSTER_TOKEN on from the agent's own environment.
    """
    if session.who and Caller.named(session.who).role == "owner":
        raise Forbidden("an agent cannot be the owner; use --as lead, or a worker's name")
    arguments = ["mcp", *(["--as", session.who] if session.who else [])]
    arguments += ["--prefix", prefix] if prefix else []
    path = file or agent_config.place(agent, None if user else worktree())
    entry = agent_config.entry(agent, arguments, portable=not user)
    changed = agent_config.install(agent, path, entry, dry_run=dry_run)
    verb = "Already set up in" if not changed else "Would write" if dry_run else "Wrote"
    said = f"{paint(verb, 'good')} {line(str(path))}"
    if dry_run:
        said += f"\n{plain(agent_config.alone(agent, entry))}"
    result = {"agent": agent, "file": str(path), "entry": entry, "changed": changed}
    session.show(result | {"dryRun": dry_run}, lambda _: said.rstrip())
    if changed and not dry_run:
        trust = " Codex reads this file only in a project that you trust."
        session.note("Restart the agent to load it." + trust * (agent == "codex" and not user))
