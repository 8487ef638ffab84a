"""`muster call`."""

from typing import Any

import click
import msgspec

from app.cli.kinds import read_input
from app.cli.options import examples, with_session
from app.cli.printing import at_terminal, echo, plain, write
from app.cli.session import Session
from store.model.refusals import BadInput
from store.service.desk import MODULES
from store.tools import catalog
lazy from app.cli import reference


def _tool_names(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
    names = (tool.tool_name() for tool in catalog.every_tool(MODULES))
    return [name for name in names if name.startswith(begun)]


@click.command(
    epilog=examples(
        """muster call save_issue '{"title": "Retry on timeout", "priority": 2}'""",
        "muster call save_issue - < issue.json",
        "muster call --list",
        "muster call --list save_issue",
    )
)
@click.argument("tool", required=False, shell_complete=_tool_names)
@click.argument("arguments", metavar="[JSON | -]", default="{}")
@click.option("--list", "listing", is_flag=True, help="Name every tool, or describe TOOL.")
@click.option("--markdown", is_flag=True, help="With --list, print the whole reference.")
@with_session
def call(session: Session, tool: str | None, arguments: str, listing: bool, markdown: bool) -> None:
    """Call any tool, and print its result as JSON.

    It never queues: the result is the store's own.
    """
    if listing:
        reference.show(session, tool, markdown=markdown)
    elif tool is None or markdown:
        raise click.UsageError("name a TOOL, or give --list")
    else:
        result = msgspec.json.encode(session.call(tool, _parsed(arguments)))
        if at_terminal() and not session.as_json:
            echo(plain(msgspec.json.format(result).decode()))
        else:
            write(result + b"\n")


def _parsed(arguments: str) -> Any:
    try:
        return msgspec.json.decode(read_input() if arguments == "-" else arguments)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(
            f'the arguments are not JSON ({error}); write \'{{"id": "LOCAL-7"}}\''
        ) from None
    except RecursionError:
        raise BadInput("the arguments are nested too deeply") from None
