"""`muster serve`, and the commands that let others in: `token` and `pair`."""

from contextlib import suppress
from pathlib import Path
from typing import Any, get_args
lazy import logging
lazy import socket
lazy from ipaddress import ip_address

import click

from app.cli.kinds import given
from app.cli.options import examples, together, with_session
from app.cli.printing import Toned, counted, echo, line, paint, relative, table
from app.cli.session import Session
from store.model.actors import Role
from store.model.shape import Json
lazy from store.journal import chains
lazy from store.service import tokens
lazy from store.service.server import Server, listen, tls_context
lazy from store.service.service import Service

DEFAULT_PORT = 7878

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_ROLES = click.Choice(get_args(Role), case_sensitive=False)


@click.command(epilog=examples("muster serve --port 7878"))
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    metavar="N",
    help="0 picks a free one.",
)
@click.option("--allow-host", multiple=True, metavar="NAME", help="A DNS name that clients use.")
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="Its private key, if that is a separate file.")
@with_session
def serve(
    session: Session,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    tls_cert: Path | None,
    tls_key: Path | None,
) -> None:
    """Serve the store over HTTP, WebSocket and MCP.

    It proves the whole history first. Callers need a token, on loopback too.
    """
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    tls = tls_context(tls_cert, tls_key) if tls_cert else None
    with session.home.open_tracker() as tracker, tracker.db.reading():
        commits = chains.prove(tracker.db)["commits"]
        has_tokens = any(not each.revoked_at for each in tokens.by_hash(tracker.db).values())
    listener = listen(host, port)
    exposed = not ip_address(listener.getsockname()[0]).is_loopback
    names = (host, *allow_host, *([socket.gethostname()] if exposed else []))
    server = Server(Service(session.home), listener, host_names=names, tls=tls)

    def announce() -> None:
        session.show(
            {"url": server.url, "store": tracker.db.name, "commits": commits},
            lambda _: (
                f"Serving {line(tracker.db.name)} at {paint(server.url, 'accent')} "
                f"({counted(commits, 'commit')} proved). Ctrl-C stops it."
            ),
        )
        if not has_tokens:
            _aside("Nobody has a token yet: see `muster pair` and `muster token create`.")
        if exposed and not tls:
            _aside("This is not encrypted: add --tls-cert, or put it behind a proxy or a VPN.")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped(announce)


_grant_options = together(
    click.option("--project", help="A worker's own project: its queue, and its new issues."),
    click.option("--confined", is_flag=True, default=None, help="Refuse its writes elsewhere."),
    click.option("--model", help="The model to record beside what a worker or lead writes."),
)


@click.command(epilog=examples("muster pair --name laptop"))
@click.option("--role", type=_ROLES, default="owner", show_default=True, help="What it may do.")
@click.option("--name", help="A name for the token. By default, the other machine's own.")
@_grant_options
@with_session
def pair(session: Session, **grant: Any) -> None:
    """Make a one-time code for connecting another machine."""
    session.show(
        session.call("create_pairing_code", given(**grant), as_owner=True),
        lambda made: (
            f"On the other machine, with the address of `muster serve` as URL:\n\n"
            f"  muster connect URL --code {paint(made['code'], 'strong')}\n\n"
            f"The code works once, gives the role {made['role']}, "
            f"and expires {relative(made['expiresAt'])}."
        ),
    )


@click.group(epilog=examples("muster token create lark --role worker", "muster token list"))
def token() -> None:
    """Make, list and revoke the tokens that a service accepts."""


@token.command("create", epilog=examples("muster token create lark --role worker"))
@click.argument("name")
@click.option("--role", type=_ROLES, required=True, help="What it may do.")
@_grant_options
@with_session
def create_token(session: Session, **grant: Any) -> None:
    """Make a token and print it, this once."""
    made = session.call("create_token", given(**grant), as_owner=True)
    session.show(made, lambda _: str(made["token"]))
    if not session.as_json:
        _aside(f"A token for {made['name']} ({made['role']}). Keep it now: it is not shown again.")


@token.command("list", epilog=examples("muster token list --all"))
@click.option("--all", "include_revoked", is_flag=True, help="Include revoked tokens.")
@with_session
def list_tokens(session: Session, include_revoked: bool) -> None:
    """List tokens, without their secrets."""
    found = session.call("list_tokens", {"includeRevoked": include_revoked}, as_owner=True)
    session.show(found, _token_table)


@token.command("revoke", epilog=examples("muster token revoke lark"))
@click.argument("which", metavar="NAME_OR_ID")
@with_session
def revoke_token(session: Session, which: str) -> None:
    """Revoke one token by its id, or all that have a name."""
    session.show(
        session.call("revoke_token", {"id": which}, as_owner=True),
        lambda done: "\n".join(
            f"Revoked {line(each['name'])} ({each['role']}, {each['id']})."
            for each in done["revoked"]
        ),
    )


@token.command("workers", epilog=examples("muster token workers off"))
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False))
@with_session
def switch_workers(session: Session, switch: str) -> None:
    """Shut out every worker at once, or let them back in."""
    session.show(
        session.call("set_worker_access", {"admitted": switch == "on"}, as_owner=True),
        lambda now: "Workers are let in." if now["workersAdmitted"] else _SHUT_OUT,
    )


_SHUT_OUT = "Every worker is shut out, until `muster token workers on`."


def _token_table(found: Json) -> str:
    rows = [
        (
            Toned(each["id"], "muted"),
            each["name"],
            each["role"],
            each.get("project", "") + (" (confined)" if each.get("confined") else ""),
            each.get("model"),
            relative(each["createdAt"]),
            Toned(relative(each["revokedAt"]), "bad") if "revokedAt" in each else None,
        )
        for each in found["tokens"]
    ]
    headings = ("id", "name", "role", "project", "model", "made", "revoked")
    text = table(headings, rows) if rows else "No tokens. `muster token create` makes one."
    return text if found["workersAdmitted"] else f"{text}\n\n{paint(_SHUT_OUT, 'warning')}"


def _aside(text: str) -> None:
    echo(line(text), err=True)
