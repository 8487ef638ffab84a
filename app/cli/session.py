"""What every command shares: whose home, who is calling, and how results are printed."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from app.cli.printing import echo, has_keyboard, plain, write
from app.cli.wording import with_commands
from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import OWNER, Caller, Role, unnamed_worker
from store.model.ids import sha256
from store.model.refusals import Forbidden, Refusal
from store.model.shape import Json
from store.service import routed, tokens
from store.service.desk import Desk, with_repo
lazy from app.cli.connected import Connected
lazy from store.providers.linear import scratch
lazy from syncclient import connection
lazy from syncclient.transport import Transport

AGENT_VARIABLES = ("CLAUDECODE", "CODEX_SANDBOX", "CURSOR_AGENT", "GEMINI_CLI")


class Session:
    def __init__(self) -> None:
        self.who: str | None = None
        self.as_json = False
        self.scratch: str | None = None
        self.repo: str | None = None
        self.if_interrupted = ""
        """What to tell someone who presses Ctrl-C from now on."""
        self._opened = ExitStack()

    def run(self, command: Callable[..., None], values: Json) -> None:
        """Keep the options that say who calls and where, and give the command the rest."""
        self.as_json = values.pop("as_json") or self.as_json
        self.who = values.pop("who") or self.who
        self.repo = values.pop("repo", None)
        command(self, **values)

    @cached_property
    def home(self) -> Home:
        home = Home.from_environment()
        if self.scratch is None:
            return home
        return scratch.existing(home.folder, self.scratch)

    @cached_property
    def tracker(self) -> Tracker:
        tracker = self.home.open_tracker()
        self._opened.callback(tracker.close)  # `enter_context` would take 4 ms to load `inspect`.
        return tracker

    @cached_property
    def service(self) -> Transport | None:
        """The service that MUSTER_URL names, or else the one that this home is connected to."""
        if not named_url():
            return self.connected.transport if self.connected else None
        endpoint = connection.from_environment()
        assert endpoint, "MUSTER_URL is set"
        return self._opened.enter_context(Transport(endpoint))

    @cached_property
    def connected(self) -> Connected | None:
        """This home as a client, unless the environment names a service of its own."""
        if named_url() or not self.home.connection.exists():
            return None
        return self._opened.enter_context(closing(Connected(self.home, self.named, self.note)))

    @cached_property
    def pool(self) -> Path:
        """The copy and outbox of the store that calls go to. No two stores share one."""
        if not (url := named_url().rstrip("/")):
            return self.home.client
        return self.home.folder / f"remote-{sha256(url.encode())[:12]}.db"

    @property
    def named(self) -> str | None:
        """Whom `--as` or MUSTER_AS names."""
        return self.who or os.environ.get("MUSTER_AS") or None

    @cached_property
    def caller(self) -> Caller:
        """On the local store. Never the owner by default."""
        if bearer := self._bearer:
            return bearer
        if not self.named:
            return Caller.of(unnamed_worker(os.fsencode(worktree())))
        caller = Caller.named(self.named)
        return self.owner() if caller.role == "owner" else caller

    def owner(self) -> Caller:
        """The owner, for the owner's own commands. This guards against accidents, not attacks."""
        if bearer := self._bearer:
            if bearer.role != "owner":
                raise Forbidden(f"only the owner does this, and MUSTER_TOKEN is a {bearer.role}'s")
            return bearer
        named = {(who or "owner").lower() for who in (self.who, os.environ.get("MUSTER_AS"))}
        if others := named - {"owner"}:
            raise Forbidden(f"only the owner does this, and you are acting as {min(others)}")
        if variable := agent_variable():
            raise Forbidden(
                f"only the owner does this, and {variable} marks a coding agent's shell"
            )
        if not has_keyboard():
            raise Forbidden(
                "only the owner does this: run it in a terminal, "
                "or with an owner's token in MUSTER_TOKEN"
            )
        return Caller.of(OWNER)

    @cached_property
    def _bearer(self) -> Caller | None:
        """With a token, the caller is the token's actor and nothing else."""
        if self.scratch or not (secret := os.environ.get("MUSTER_TOKEN", "").strip()):
            return None
        with self.tracker.db.reading():
            return tokens.authenticate(self.tracker.db, secret)

    def _repo(self) -> str | None:
        return self.repo or (routed.repo_for_a_service(Path.cwd()) if self.service else None)

    def call(self, tool: str, arguments: object, *, as_owner: bool = False) -> Any:
        """Run a tool on the store itself, wherever that is. It is never queued."""
        arguments = with_repo(tool, arguments, self._repo())
        if self.connected:
            self.connected.admit(tool, as_owner=as_owner)
            arguments = self.connected.scoped(tool, arguments)
        if self.service:
            return self.service.call(tool, arguments, as_owner=as_owner)
        caller = self._bearer or (self.owner() if as_owner else self.caller)
        return Desk(self.home, self.tracker, Path.cwd()).call(caller, tool, arguments)

    def require_local(self, command: str) -> None:
        if self.service:
            raise Refusal(
                f"the store is behind {self.service.endpoint.url}; "
                f"run `muster {command}` on the machine that serves it"
            )

    def local_caller(self, doing: str, roles: frozenset[Role]) -> Caller:
        """The caller of a command that works on the local store without a tool."""
        caller = self.caller
        with self.tracker.db.reading():
            tokens.admit(self.tracker.db, caller)
        if caller.role not in roles:
            raise Forbidden(f"the role {caller.role} cannot {doing}")
        return caller

    def read(self, tool: str, arguments: Json, *, as_owner: bool = False) -> Any:
        """As `call`, but a connected home answers from its pool, offline too."""
        if not self.connected or self._repo():
            return self.call(tool, arguments, as_owner=as_owner)
        self.connected.admit(tool, as_owner=as_owner)
        return self.connected.read(tool, arguments)

    def read_all(
        self, tool: str, arguments: Json, name: str, *, as_owner: bool = False
    ) -> Iterator[Json]:
        """The rows called `name` of every page."""
        page = self.read(tool, arguments, as_owner=as_owner)
        yield from page[name]
        while page["hasNextPage"]:
            page = self.read(tool, arguments | {"cursor": page["cursor"]}, as_owner=as_owner)
            yield from page[name]

    def edit(self, tool: str, arguments: Json, *, as_owner: bool = False) -> Any:
        """As `call`, but a connected home queues it. The result has `queued` until it is sent."""
        # The caller's own key must reach the store, and the outbox uses keys of its own.
        if not self.connected or "idempotencyKey" in arguments or self._repo():
            return self.call(tool, arguments, as_owner=as_owner)
        self.connected.admit(tool, as_owner=as_owner)
        return self.connected.edit(tool, arguments)

    def show(self, result: Any, for_people: Callable[[Any], str]) -> None:
        """Print the result as JSON if that was asked for, or else as `for_people` words it."""
        if self.as_json:
            write(msgspec.json.encode(result) + b"\n")
        elif text := for_people(result):
            echo(text)

    def note(self, text: str) -> None:
        """A remark for a person, kept out of what a pipe reads."""
        if not self.as_json:
            echo(plain(text), err=True)

    def report(self, refusal: Refusal) -> None:
        if self.as_json:
            # A message may quote a file name that is not Unicode.
            message = str(refusal).encode(errors="replace").decode()
            write(msgspec.json.encode(refusal.as_json() | {"message": message}) + b"\n")
        else:
            self.note(f"muster: {with_commands(str(refusal))}")

    def close(self) -> None:
        self._opened.close()


def named_url() -> str:
    return os.environ.get("MUSTER_URL", "").strip()


def agent_variable() -> str | None:
    return next((name for name in AGENT_VARIABLES if os.environ.get(name)), None)


def worktree() -> Path:
    """The top of the git worktree that holds this folder, or else the folder."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
