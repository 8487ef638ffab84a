"""What the service has to do for Linear just now. Asking is cheap, and loads none of the doing."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from store.db import settings
from store.db.database import Database
from store.journal.tracker import Tracker
from store.model import times
from store.model.shape import Shape, always
from store.providers.linear import account, scratch, webhooks

MIRRORS = "linear_mirrors"
MARKS_DUE = "marks_at <= ? AND NOT EXISTS (SELECT 1 FROM wakes WHERE id = wake_id AND waiting = 1)"


class Mirror(Shape):
    """The live store's word on a scratch store. The copy itself has the cursor that counts."""

    enabled: bool = always(False)
    cursor: int = 0
    retry_at: str | None = None
    waiting_for: str | None = None


class Job(NamedTuple):
    module: str
    """Its `work(tracker, folder)` may run in any number of services at once."""

    def run(self, tracker: Tracker, folder: Path) -> None:
        work: Callable[[Tracker, Path], None] = import_module(f"{__package__}.{self.module}").work
        work(tracker, folder)


def due(tracker: Tracker, folder: Path, *, prompted: bool = True) -> list[Job]:
    """Unprompted, a service without the key leaves the work to one that has it."""
    db, now = tracker.db, times.now(tracker.clock)
    with db.reading():
        if not (webhooks.last_seq(db) and (prompted or account.has_key(db))):
            return []
        any_event = "SELECT 1 FROM linear_events WHERE {} LIMIT 1".format
        wanted = {
            "waking": db.value(any_event("delivery IS NULL")),
            "mirroring": mirrors_behind(db, folder, now),
            "notifications": db.value(any_event(MARKS_DUE), (now,)),
        }
    return [Job(module) for module, is_due in wanted.items() if is_due]


def mirrors(db: Database) -> dict[str, Mirror]:
    return settings.read(db, MIRRORS, dict[str, Mirror], {})


def save_mirror(db: Database, name: str, mirror: Mirror) -> None:
    settings.write(db, MIRRORS, mirrors(db) | {name: mirror})


def mirrors_behind(db: Database, folder: Path, now: str) -> list[str]:
    """Only the machine that has a scratch store keeps it current."""
    last = webhooks.last_seq(db)
    return [
        name
        for name, mirror in mirrors(db).items()
        if mirror.enabled and mirror.cursor < last and (mirror.retry_at or now) <= now
        if scratch.home_of(folder, name).store.exists()
    ]
