"""The front desk: where a call from the CLI, MCP or HTTP meets the tool that answers it."""

from pathlib import Path
from typing import Any

from store.db import ledger
from store.home import Home
from store.journal.commit import Outcome
from store.journal.host import Host, HostTool
from store.journal.tracker import Tracker
from store.model.actors import Caller, Role
from store.service import routed, tokens
from store.tools import catalog
from store.tools.tool import Tool
lazy from store.providers.routing import dispatch

MODULES = (
    *catalog.MODULES,
    "store.service.evidence_tools",
    "store.service.access",
    "store.providers.linear.wake_tool",
    "store.providers.routing.choosing",
    "store.providers.linear.connected.graphql_tool",
)


class Desk:
    """Like its tracker, it serves one thread at a time."""

    def __init__(self, home: Home, tracker: Tracker, cwd: Path | None = None) -> None:
        self.home = home
        self.tracker = tracker
        # A repository's convention must not send a call for the copy to Linear itself.
        self.cwd = cwd.resolve() if cwd and not home.is_scratch else None

    def call(self, caller: Caller, name: str, arguments: object) -> Any:
        """Run a tool, blocking for as long as it asks to wait."""
        return self.tracker.finish(caller, self.attempt(caller, name, arguments))

    def attempt(self, caller: Caller, name: str, arguments: object) -> Outcome:
        """Run a tool once. If its result is `NotYet`, give the retry to `tracker.attempt`."""
        kind, db = catalog.find(name, MODULES), self.tracker.db
        is_routed, directions, routed_call = routed.is_routed(kind), routed.Directions(), None
        host = Host(self.tracker, caller, self.home.folder, self.cwd)
        with db.reading():
            tokens.admit(db, caller)
            if is_routed:
                directions, arguments = routed.split(kind, arguments)
            tool = catalog.parse(name, arguments, MODULES)
            catalog.admit(caller, tool)
            if is_routed and (any(directions) or self._could_be_elsewhere()):
                routed_call = dispatch.prepare(host, tool, *directions)
        if routed_call:
            return routed_call()
        if isinstance(tool, HostTool):
            return Outcome(tool.perform(host), self.tracker.head().sync_id)
        return self.tracker.attempt(caller, tool)

    def _could_be_elsewhere(self) -> bool:
        """Whoever opens a copy of a Linear project means the copy, wherever they stand."""
        is_chosen = routed.could_be_elsewhere(self.tracker.db, self.cwd)
        return is_chosen and not ledger.read_head(self.tracker.db).mirror


def with_repo(name: str, arguments: Any, repo: str | None) -> Any:
    """The arguments, directed to `repo` if the tool is routed and they give no direction."""
    if not repo or not isinstance(arguments, dict) or arguments.keys() & {"repo", "linearHistory"}:
        return arguments
    return (
        arguments | {"repo": repo} if routed.is_routed(catalog.find(name, MODULES)) else arguments
    )


def tools_for(role: Role) -> list[type[Tool]]:
    return catalog.offered_to(role, MODULES)
