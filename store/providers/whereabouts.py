"""Which backend holds a folder's or a project's issues, and why. No network, and no refusals."""

import os
from collections.abc import Callable
from pathlib import Path

from store.db.database import Database
from store.model.refusals import Refusal
from store.model.shape import Shape, always
from store.providers import registry
from store.providers.linear import account
from store.providers.registry import Registered
from store.providers.routing import places
from store.providers.routing.places import Backend, Place


class Whereabouts(Shape, kw_only=True):
    backend: Backend | None
    """None if that cannot be told."""
    place: str = ""
    why: str = ""
    project: str | None = None
    """The registered project."""
    repositories: list[str] = always([])
    tracker_project_id: str | None = None
    problem: str | None = None
    """Why calls are refused just now, and the fix."""

    def __str__(self) -> str:
        known = f"{self.place}, because {self.why}" if self.place else None
        return "; but ".join(filter(None, (known, self.problem)))


def of_folder(db: Database, folder: Path) -> Whereabouts:
    real = folder.resolve()
    with db.reading():
        return _told(db, lambda: places.of_folder(db, real) or places.by_default(db), None)


def of_projects(db: Database) -> list[Whereabouts]:
    def of(project: Registered) -> Whereabouts:
        return _told(db, lambda: places.of_project(db, project), project)

    with db.reading():
        return [of(project) for project in registry.every(db)]


def lacking(db: Database, backend: Backend) -> str | None:
    """The connection that the backend needs and does not have."""
    if backend == "linear" and not account.connected(db):
        return "Linear is not connected; run `muster linear connect`"
    if backend == "github" and not os.environ.get("GITHUB_TOKEN"):
        return "GITHUB_TOKEN is not set; set it to a token that may read and write issues"
    return None


def _told(db: Database, find: Callable[[], Place], project: Registered | None) -> Whereabouts:
    try:
        place = find()
        told = Whereabouts(backend=place.backend, place=str(place), why=place.why)
        told.problem, project = lacking(db, place.backend), place.project
    except Refusal as refusal:
        told = Whereabouts(backend=None, problem=refusal.detail)
    if project:
        told.project, told.repositories = project.name, project.repositories
        told.tracker_project_id = project.tracker_project_id
    return told
