"""Registered projects: a name, its repositories, and the tracker project that it is bound to.

They are settings, not records: a tracker project's UUID belongs to one store, so the binding stays
out of the repository, and it outlives a restore. Call these inside a transaction.
"""

from collections.abc import Iterable
from pathlib import Path

from store.db import settings
from store.db.database import Database
from store.model.refusals import Refusal, unknown
from store.model.shape import Shape, always

SETTING = "registered_projects"


class Registered(Shape, kw_only=True):
    name: str
    repositories: list[str] = always([])
    """Absolute paths of main checkouts."""
    tracker_project_id: str | None = None

    @property
    def roots(self) -> list[Path]:
        return [Path(each) for each in self.repositories]


def every(db: Database) -> list[Registered]:
    return settings.read(db, SETTING, list[Registered], [])


def get(db: Database, name: str) -> Registered | None:
    return next((each for each in every(db) if _same(each.name, name)), None)


def named(db: Database, name: str) -> Registered:
    if found := get(db, name):
        return found
    names = [each.name for each in every(db)]
    raise unknown("registered project", name, names, "run `muster init` in its repository")


def holding(db: Database, folders: Iterable[Path]) -> Registered | None:
    """The project whose repository is the first among a folder's `conventions.places`."""
    by_root = {root: project for project in every(db) for root in project.repositories}
    return next((by_root[root] for root in map(str, folders) if root in by_root), None)


def bound_to(db: Database, tracker_project_id: str) -> Registered | None:
    return next((each for each in every(db) if each.tracker_project_id == tracker_project_id), None)


def save(db: Database, project: Registered) -> None:
    """Add or replace it. No two projects share a repository or a tracker project."""
    others = [each for each in every(db) if not _same(each.name, project.name)]
    for other in others:
        if shared := set(other.repositories) & set(project.repositories):
            raise Refusal(f"{min(shared)} already belongs to the registered project {other.name}")
    bound = project.tracker_project_id
    if bound and not db.value("SELECT 1 FROM projects WHERE id = ?", (bound,)):
        earlier = get(db, project.name)
        if not earlier or earlier.tracker_project_id != bound:
            raise unknown("tracker project", bound, hint="list_projects gives their UUIDs")
    if bound and (rival := next((p for p in others if p.tracker_project_id == bound), None)):
        raise Refusal(f"that tracker project is already bound to {rival.name}")
    _write(db, [*others, project])


def rebind(db: Database, name: str, tracker_project_id: str | None) -> None:
    """Put a binding back as it was, whether or not the store holds that project just now."""
    projects = every(db)
    for project in projects:
        if _same(project.name, name):
            project.tracker_project_id = tracker_project_id
    _write(db, projects)


def remove(db: Database, name: str) -> None:
    gone = named(db, name)
    _write(db, [each for each in every(db) if each != gone])


def _write(db: Database, projects: list[Registered]) -> None:
    settings.write(db, SETTING, sorted(projects, key=lambda each: each.name.lower()))


def _same(name: str, other: str) -> bool:
    return name.strip().lower() == other.strip().lower()
