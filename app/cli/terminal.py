"""Opening the terminal UI: on the user's store, on a service elsewhere, or on the demo."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
lazy import signal

import click

from app.cli.options import examples, with_session
from app.cli.printing import at_terminal, counted, has_keyboard
from app.cli.session import Session, agent_variable
from store.home import Home
from store.model.refusals import BadInput, Forbidden
lazy from app.demo import demo_home
lazy from store.service.sidecar import Sidecar
lazy from syncclient import connection
lazy from syncclient.connection import Endpoint
lazy from syncclient.replica import Replica

KEYS_FILE = "keys.toml"


def open_terminal(session: Session) -> None:
    _require_terminal(session)
    home, pool = session.home, session.pool
    if not (named := connection.from_environment()):
        _make_sure_of_owner(session)
    if remote := named or connection.load(home):
        _run(home, pool, lambda: remote, remote.url)
    else:
        with _service_beside(home) as endpoint:
            _run(home, pool, endpoint, f"scratch {session.scratch}" if session.scratch else "")
    with Replica(pool) as replica:
        if pending := replica.status().pending:
            session.note(f"{counted(pending, 'edit')} kept in the outbox, to be sent next time")


@click.command(epilog=examples("muster demo"))
@with_session
def demo(session: Session) -> None:
    """Look around a throwaway project, with simulated agents at work."""
    gc.disable()  # Until the interface runs.
    _require_terminal(session)
    for ending in (signal.SIGHUP, signal.SIGTERM):  # So that a closed window leaves no folder.
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    # Its pool is empty, so the service starts now, while the interface loads.
    with demo_home() as home, Sidecar(home) as sidecar:
        _run(home, home.client, lambda: Endpoint(*sidecar.endpoint()), "demo")


def _require_terminal(session: Session) -> None:
    if session.as_json or not (has_keyboard() and at_terminal()):
        raise BadInput("the terminal UI needs a terminal; `muster --help` lists the other commands")


def _make_sure_of_owner(session: Session) -> None:
    """Whatever is done in the terminal UI is recorded as the owner's."""
    named = (session.who, os.environ.get("MUSTER_AS"))
    if others := {who.lower() for who in named if who} - {"owner"}:
        raise Forbidden(f"the terminal UI is the owner's, and you are acting as {min(others)}")
    if os.environ.get("MUSTER_TOKEN", "").strip() and not session.home.connection.exists():
        session.owner()
    elif variable := agent_variable():
        question = f"{variable} marks a coding agent's shell. Are you the owner, at the keyboard?"
        if not click.confirm(question):
            raise Forbidden("the terminal UI is the owner's; agents use `muster --help`")


@contextmanager
def _service_beside(home: Home) -> Iterator[Callable[[], Endpoint]]:
    """It starts when first asked for, which is after the first frame."""
    with ExitStack() as running:
        sidecar = cache(lambda: running.enter_context(Sidecar(home)))
        yield lambda: Endpoint(*sidecar().endpoint())


def _run(home: Home, pool: Path, endpoint: Callable[[], Endpoint], name: str) -> None:
    # By default a key may wait 5 ms for the sync thread, and 16 for its turn to be drawn.
    sys.setswitchinterval(0.0005)
    os.environ.setdefault("TEXTUAL_FPS", "500")
    # Any key that follows Escape within this many milliseconds is read as Alt and that key.
    os.environ.setdefault("ESCDELAY", "25")
    gc.disable()  # Importing makes no garbage.

    from app.tui.app import MusterApp
    from app.tui.keymap import Keymap
    from app.tui.tabs import whole_table
    from app.tui.workspace import Workspace

    keymap = Keymap.load(Home.from_environment().folder / KEYS_FILE, whole_table)
    with Workspace(home, endpoint, pool=pool, name=name) as workspace:
        app = MusterApp(workspace, keymap)
        gc.freeze()
        gc.set_threshold(1_000, 8, 125)  # Short pauses, and a long one only rarely.
        gc.enable()
        app.run()
    if app.return_code:
        sys.exit(app.return_code)
