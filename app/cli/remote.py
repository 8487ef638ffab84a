"""Making this home a client of a service elsewhere, and syncing with it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy import socket

import click

from app.cli.options import examples, with_session
from app.cli.printing import counted, line, paint, relative
from app.cli.session import Session, agent_variable
from store.model.ledger import UNPROJECTED
from store.model.refusals import Forbidden, Refusal, Unauthenticated, Unavailable
from store.model.shape import Json
from syncclient import connection
from syncclient.replica import Replica
from syncclient.syncing import sync_once
lazy from store.service.sidecar import Sidecar
lazy from syncclient.transport import Transport

_choose_projects = click.option(
    "--project",
    "projects",
    multiple=True,
    metavar="NAME",
    help=f"From now on hold only these projects. `{UNPROJECTED}` is the issues that have none.",
)


@click.command(
    epilog=examples(
        "muster connect https://desk.example:7878 --code K7QM-2XWD",
        "muster connect http://127.0.0.1:7878 --token TOKEN --project Website",
    )
)
@click.argument("url")
@click.option("--code", help="A one-time code from `muster pair`.")
@click.option("--token", help="A token from `muster token create`, or - to read it from stdin.")
@click.option(
    "--ca-file",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="The service's own certificate, if no public authority signed it.",
)
@click.option("--allow-cleartext", is_flag=True, help="Use plain HTTP beyond this machine.")
@_choose_projects
@with_session
def connect(
    session: Session,
    url: str,
    code: str | None,
    token: str | None,
    ca_file: str | None,
    allow_cleartext: bool,
    projects: tuple[str, ...],
) -> None:
    """Work from another machine's store, online or offline."""
    if bool(code) == bool(token):
        raise click.UsageError("give either --code (from `muster pair`) or --token")
    secret = sys.stdin.readline() if token == "-" else token or ""
    endpoint = connection.Endpoint(url.rstrip("/"), secret.strip(), ca_file, allow_cleartext)
    if code:
        with Transport(endpoint) as stranger:
            asked = {"code": code, "name": socket.gethostname()}
            paired: Json = stranger.request("POST", "/v1/pair", asked, Json)
        endpoint.token = paired["token"]
    with Transport(endpoint) as transport:
        identity = transport.whoami()
        if identity.role == "external":
            raise Forbidden("an external token cannot sync; use it with MUSTER_URL instead")
        connection.save(session.home, endpoint)
        session.if_interrupted = "this home is connected, and `muster sync` finishes its copy"
        with Replica(session.home.client) as replica:
            if projects:
                replica.choose_groups(_groups(transport, projects))
            sync_once(replica, transport)
            state = _state(replica, online=True)
    session.show(
        {"url": endpoint.url, "role": identity.role, "storeId": identity.store_id} | state,
        lambda _: (
            f"Connected to {line(endpoint.url)} as {line(identity.actor.label)} ({identity.role}). "
            "`muster` and the everyday commands now work from it, offline too."
        ),
    )


@click.command(epilog=examples("muster disconnect"))
@click.option("--discard", is_flag=True, help="Give up edits that have not reached the store.")
@with_session
def disconnect(session: Session, discard: bool) -> None:
    """Go back to this home's own store, and delete the other's copy."""
    if not session.home.connection.exists():
        raise Refusal("this home is not connected; `muster connect URL` connects it")
    pool = session.home.client
    if not discard:
        with Replica(pool) as replica:
            if waiting := len(replica.entries()):
                raise Refusal(
                    f"{counted(waiting, 'edit')} would be lost; send them with `muster sync`, "
                    "settle them with `muster outbox`, or give them up with --discard"
                )
    session.home.connection.unlink()
    for path in pool.parent.glob(f"{pool.stem}.*"):
        path.unlink()
    session.show(
        {"connected": False},
        lambda _: "Disconnected. Its token works until `muster token revoke` on the service.",
    )


@click.command(epilog=examples("muster sync", "muster sync --project Website --project API"))
@_choose_projects
@click.option("--all-projects", is_flag=True, help="From now on hold every project.")
@click.option("--rebuild", is_flag=True, help="Fetch every record again. Queued edits stay.")
@with_session
def sync(session: Session, projects: tuple[str, ...], all_projects: bool, rebuild: bool) -> None:
    """Catch up with the store, and send queued edits."""
    if projects and all_projects:
        raise click.UsageError("give --project or --all-projects, not both")
    if connection.from_environment():
        keep_agents_out(session)
    fault: Refusal | None = None
    with Replica(session.pool) as replica:
        if rebuild:
            with replica.changing() as pool:
                pool.is_stale = True
        try:
            with reaching_the_store(session) as transport:
                if projects or all_projects:
                    replica.choose_groups(_groups(transport, projects) or None)
                sync_once(replica, transport)
        except (Unavailable, Unauthenticated, Forbidden) as error:
            fault = error
        state = _state(replica, online=fault is None)
    if fault:
        session.note(f"muster: {fault}")
    session.show(state | (fault.as_json() if fault else {}), _in_words)
    if fault:
        raise click.exceptions.Exit(fault.exit_code)


def keep_agents_out(session: Session) -> None:
    """The outbox for MUSTER_URL is the terminal UI's, and an agent's token must not send it."""
    if (session.named or "owner").lower() != "owner" or agent_variable():
        raise Forbidden("the outbox is the owner's; an agent's calls go straight to MUSTER_URL")


@contextmanager
def reaching_the_store(session: Session) -> Iterator[Transport]:
    """The service that calls go to, or else one started on this home's own store."""
    if endpoint := connection.from_environment() or connection.load(session.home):
        with Transport(endpoint) as transport:
            yield transport
        return
    with (
        Sidecar(session.home) as sidecar,
        Transport(connection.Endpoint(*sidecar.endpoint())) as own,
    ):
        yield own


def _groups(transport: Transport, names: tuple[str, ...]) -> list[str]:
    return [
        name if name == UNPROJECTED else transport.call("get_project", {"query": name})["id"]
        for name in dict.fromkeys(names)
    ]


def _state(replica: Replica, *, online: bool) -> Json:
    status = replica.status()
    counts = {"pending": status.pending, "refused": status.refused, "held": status.held}
    return {
        "online": online,
        **counts,
        "lastSyncId": status.last_sync_id,
        "syncedAt": status.synced_at,
    }


def _in_words(state: Json) -> str:
    if state["online"]:
        parts = [f"Synced to change {state['lastSyncId']:,}."]
    else:
        since = (
            f"last synced {relative(state['syncedAt'])}" if state["syncedAt"] else "never synced"
        )
        parts = [paint(f"Offline; {since}.", "warning")]
    if state["pending"]:
        parts.append(f"{counted(state['pending'], 'edit')} queued.")
    if stuck := state["refused"] + state["held"]:
        parts.append(paint(f"{counted(stuck, 'edit')} did not go through: `muster outbox`.", "bad"))
    return " ".join(parts)
