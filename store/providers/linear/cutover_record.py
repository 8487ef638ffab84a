"""The record of a cutover. It is a setting, so it outlives the records that it replaces."""

import shlex
from typing import Literal

from msgspec import field

from store.db import settings
from store.db.database import Database
from store.model.shape import Json, Shape

SETTING = "linear_cutover"

Step = Literal["mirror", "store", "binding", "convention"]
STEPS: tuple[Step, ...] = ("mirror", "store", "binding", "convention")


class Cutover(Shape, kw_only=True):
    """Written before the first step, with all that undoing them needs."""

    project: str
    """The registered project."""
    scratch: str
    tracker_project_id: str
    store_id: str
    """The copy's, which the live store takes."""
    started_at: str
    folder: str
    """Where the backups go."""
    earlier_binding: str | None
    conventions: dict[str, bytes]
    """The exact file in each repository."""
    steps: list[Step] = field(default_factory=list)
    """Those in effect. Each is recorded in the transaction that applies or undoes it."""
    sync_id: int = 0
    """The copy's last commit. Later ones were made here."""
    switching_back: bool = False
    pilot_writes: list[Json] = field(default_factory=list)
    """Kept from when the store goes back, in case the switch-back is then interrupted."""

    @property
    def is_complete(self) -> bool:
        return len(self.steps) == len(STEPS) and not self.switching_back

    @property
    def switch_back_command(self) -> str:
        return shlex.join(["muster", "cutover", "--project", self.project, "--switch-back"])


def active(db: Database) -> Cutover | None:
    return settings.read(db, SETTING, Cutover | None, None)


def save(db: Database, cutover: Cutover | None) -> None:
    settings.write(db, SETTING, cutover)
