"""The front desk: where a call from the CLI, MCP or HTTP meets the tool that answers it."""

from pathlib import Path
from typing import Any

from store.home import Home
from store.journal.commit import Outcome
from store.journal.host import Host, HostTool
from store.journal.tracker import Tracker
from store.model.actors import Caller, Role
from store.service import tokens
from store.tools import catalog
from store.tools.tool import Tool

MODULES = (
    *catalog.MODULES,
    "store.service.evidence_tools",
    "store.service.access",
    "store.providers.linear.wake_tool",
)


class Desk:
    """Like its tracker, it serves one thread at a time."""

    def __init__(self, home: Home, tracker: Tracker, cwd: Path | None = None) -> None:
        self.home = home
        self.tracker = tracker
        self.cwd = cwd

    def call(self, caller: Caller, name: str, arguments: object) -> Any:
        """Run a tool, blocking for as long as it asks to wait."""
        return self.tracker.finish(caller, self.attempt(caller, name, arguments))

    def attempt(self, caller: Caller, name: str, arguments: object) -> Outcome:
        """Run a tool once. If its result is `NotYet`, give the retry to `tracker.attempt`."""
        tokens.admit(self.tracker.db, caller)
        tool = catalog.parse(name, arguments, MODULES)
        if not isinstance(tool, HostTool):
            return self.tracker.attempt(caller, tool)
        catalog.admit(caller, tool)
        result = tool.perform(Host(self.tracker, caller, self.home.folder, self.cwd))
        return Outcome(result, self.tracker.head().sync_id)


def tools_for(role: Role) -> list[type[Tool]]:
    return catalog.offered_to(role, MODULES)
