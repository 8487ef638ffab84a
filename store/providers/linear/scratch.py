"""Scratch stores: each is a home of its own, inside the user's, with a copy of one project."""

import re
from pathlib import Path
from typing import Literal

from store.db import settings
from store.db.database import Database
from store.home import Home
from store.model.refusals import BadInput, Refusal, unknown
from store.model.shape import Shape, always

FOLDER = "scratch"
SETTING = "linear_copy"
REPORTS_KEPT = 50


class Report(Shape, kw_only=True):
    """What became of an event that could not simply be applied."""

    at: str
    event_id: str
    event: str
    outcome: Literal["repaired", "outside", "gone", "unrepaired", "failed"]
    references: list[str] = always([])
    requests: int = always(0)
    detail: str | None = None


class Copy(Shape, kw_only=True):
    """What a scratch store is a copy of. It changes in the same transaction as the records."""

    project_id: str
    project: str
    project_slug: str
    team_id: str
    team: str
    """Its key."""
    team_name: str
    workspace_id: str
    workspace: str
    app_id: str | None = None
    """The connected account, if it is an app. Its work is the lead's."""
    app_name: str | None = None
    imported_at: str
    cursor: int = always(0)
    """The last event that has been dealt with."""
    applied: int = always(0)
    ignored: int = always(0)
    problems: int = always(0)
    """Events that failed or went unrepaired since the last import."""
    reports: list[Report] = always([])
    cut_over: bool = False


def home_of(folder: Path, name: str) -> Home:
    if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,63}", name := name.lower()):
        raise BadInput(
            f"{name[:80]!r} cannot name a scratch store; use up to 64 letters, digits, - and _"
        )
    home = Home(folder / FOLDER / name)
    home.is_scratch = True
    return home


def existing(folder: Path, name: str) -> Home:
    home = home_of(folder, name)
    if not home.store.exists():
        hint = "`muster linear import` makes one"
        raise unknown("scratch store", name, names(folder), hint)
    return home


def names(folder: Path) -> list[str]:
    return sorted(store.parent.name for store in (folder / FOLDER).glob("*/store.db"))


def copy_in(db: Database) -> Copy | None:
    return settings.read(db, SETTING, Copy | None, None)


def require_copy(db: Database, name: str) -> Copy:
    copy = copy_in(db)
    if copy is None:
        raise Refusal(f"no import into `{name}` has finished; run `muster linear import` again")
    return copy


def require_unspent(copy: Copy, name: str) -> None:
    if copy.cut_over:
        raise Refusal(f"`{name}` has been cut over; import into a new scratch name")


def save(db: Database, copy: Copy) -> None:
    del copy.reports[:-REPORTS_KEPT]
    settings.write(db, SETTING, copy)
