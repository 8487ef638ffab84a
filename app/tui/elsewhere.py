"""Projects whose issues another backend holds, so that their absence here is no mystery."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import msgspec

from app.tui.workspace import Workspace
from store.model.refusals import Refusal
from store.model.shape import Shape


class Away(Shape):
    project: str | None = None
    backend: str | None = None
    place: str = ""
    tracker_project_id: str | None = None


class Elsewhere:
    """It remembers the store's last answer, for working offline."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.projects = workspace.recall("elsewhere", list[Away], [])

    async def refresh(self, on_change: Callable[[], object]) -> None:
        with suppress(Refusal):  # Offline, or a role that may not ask.
            told = await asyncio.to_thread(self.workspace.link.call, "get_backends", {})
            every = msgspec.convert(told["projects"], list[Away])
            away = [each for each in every if each.backend not in ("builtin", None)]
            if away != self.projects:
                self.projects = away
                self.workspace.notes.put("elsewhere", away)
                on_change()

    def notice(self, project_id: str | None) -> str:
        """For a view of one project, or with None of all."""
        away = [each for each in self.projects if project_id in (None, each.tracker_project_id)]
        return "; ".join(f"{each.project} lives in {each.place}" for each in away)
