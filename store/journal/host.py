"""Tools that need more than records: files, or another service."""

from pathlib import Path
from typing import Any, NamedTuple

from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.tools.tool import Tool


class Host(NamedTuple):
    tracker: Tracker
    caller: Caller
    folder: Path
    """The home folder."""
    cwd: Path | None
    """Where a local caller stands. A remote caller has none, and may name no path here."""


class HostTool(Tool, kw_only=True):
    """It does its I/O outside the write lock, and makes any commit through the tracker."""

    def perform(self, host: Host) -> Any:
        raise NotImplementedError
