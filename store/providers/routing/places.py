"""Where a repository's, a project's or a worker's issues live. Call these inside a transaction."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from store.db import settings
from store.db.database import Database
from store.model.refusals import Forbidden, Refusal, unknown
from store.providers import conventions, registry
from store.providers.conventions import Convention
from store.providers.registry import Registered

Backend = Literal["builtin", "markdown", "github", "linear"]

DEFAULT_SETTING = "default_backend"
ITEMS = ".muster/items"
GITHUB_REPO = r"[A-Za-z0-9][A-Za-z0-9_-]*/(?!\.\.?$)[A-Za-z0-9._-]+"


class Place(NamedTuple):
    backend: Backend
    why: str
    project: Registered | None = None
    root: Path | None = None
    convention: Convention | None = None

    @property
    def directory(self) -> str:
        typed = self.convention.directory if self.convention else None
        return (typed or "").strip().replace("\\", "/") or ITEMS

    def folder(self) -> Path:
        """Of the Markdown items. A cloned repository's convention cannot reach outside it."""
        assert self.root
        folder = Path(os.path.realpath(self.root / self.directory.replace("\0", "")))
        if not folder.is_relative_to(os.path.realpath(self.root)):
            raise unroutable(
                f"the items' `directory` {self.directory} is outside {self.root}; "
                "name a folder inside the repository"
            )
        return folder

    @property
    def github_repo(self) -> str:
        """`owner/name`, also where someone pasted the repository's address."""
        typed = self.convention.github.repo if self.convention and self.convention.github else ""
        return re.sub(r"^(https://|git@)?github\.com[:/]|\.git$|/$", "", typed.strip())

    @property
    def name(self) -> str:
        return self.project.name if self.project else self.root.name if self.root else ""

    def __str__(self) -> str:
        match self.backend:
            case "markdown":
                return f"Markdown files in {(self.root or Path()) / self.directory}"
            case "github":
                return f"the GitHub issues of {self.github_repo}"
            case "linear" if self.convention and (scope := self.convention.linear):
                parts = {"team": scope.team, "project": scope.project, "label": scope.label}
                return (
                    f"Linear ({', '.join(f'{k} {value}' for k, value in parts.items() if value)})"
                )
            case "linear":
                return "Linear"
        return "the built-in tracker" + (f" (project {self.project.name})" if self.project else "")


def unroutable(detail: str) -> Refusal:
    return Refusal(detail, "unroutable")


def default_backend(db: Database) -> Backend:
    return settings.read(db, DEFAULT_SETTING, Backend, "builtin")


def by_default(db: Database) -> Place:
    """Files and GitHub belong to a repository, so a call without one cannot go there."""
    if default_backend(db) == "linear":
        return Place("linear", "it is the default backend, and no repository says otherwise")
    return Place("builtin", "no repository says otherwise")


def of_folder(db: Database, folder: Path) -> Place | None:
    """From the real path of any subfolder or linked worktree."""
    folders = conventions.places(folder)
    found, project = conventions.first_in(folders), registry.holding(db, folders)
    if found:
        is_its_own = project and str(found.root) in project.repositories
        return checked(db, said_by(found.root, found.convention, project if is_its_own else None))
    if project:
        raise _no_convention(project, conventions.repository(folder))
    return None


def of_project(db: Database, project: Registered) -> Place:
    """Its repositories must agree, or nobody could tell which one a call is meant for."""
    found = [said_by(r, saved, project) for r in project.roots if (saved := conventions.read(r))]
    if not found:
        raise _no_convention(project, project.roots[0] if project.roots else None)
    is_linear = all(place.backend == "linear" for place in found)
    if not is_linear and len({str(place) for place in found}) > 1:
        raise unroutable(
            f"the repositories of {project.name} keep their issues in different places; "
            f"pass `repo` as one of {', '.join(str(place.root) for place in found)}"
        )
    return checked(db, found[0])


def of_repo(db: Database, repo: str, cwd: Path | None) -> Place:
    """A registered project's name or repository. Only a local caller may name other folders."""
    if project := registry.get(db, repo):
        return of_project(db, project)
    every = registry.every(db)
    if cwd and os.path.isdir(folder := cwd / os.path.expanduser(repo)):
        if place := of_folder(db, folder.resolve()):
            return place
        raise unroutable(f"{folder} has no {conventions.FILE}; run `muster init` there")
    for root in (root for project in every for root in project.roots):
        if Path(repo) == root and (place := of_folder(db, root.resolve())):
            return place
    names = [project.name for project in every]
    hint = f"use one of {', '.join(names)}" if names else "`muster init` registers one"
    refusal = unknown("registered repository", repo, names, hint)
    raise unroutable(refusal.detail) if cwd else Forbidden(refusal.detail)


def of_worker(db: Database, reference: str) -> Place:
    """The worker's project may be a registered one, or one that only the built-in tracker has."""
    named = "SELECT id FROM projects WHERE id = ? OR name = ? OR slug = ? OR key = ?"
    ids = [project_id for (project_id,) in db.execute(named, [reference.strip().lower()] * 4)]
    bound = (registry.bound_to(db, project_id) for project_id in ids or [reference])
    if project := registry.get(db, reference) or next(filter(None, bound), None):
        return of_project(db, project)
    if ids:
        return Place("builtin", "it holds the worker's project")
    raise unroutable(
        f"your project `{reference}` is not registered here any more; pass `repo`, "
        "or ask the owner to run `muster init` in its repository"
    )


def said_by(root: Path, convention: Convention, project: Registered | None) -> Place:
    backend = "markdown" if convention.backend == "default" else convention.backend
    return Place(backend, f"{root}/{conventions.FILE} says so", project, root, convention)


def checked(db: Database, place: Place) -> Place:
    if place.backend == "github" and not re.fullmatch(GITHUB_REPO, place.github_repo):
        raise unroutable(
            f"{place.root}/{conventions.FILE} names no GitHub repository; "
            'add "github": {"repo": "owner/name"}'
        )
    if place.backend == "markdown":
        place.folder()
    if place.backend == "builtin":
        if not place.project or not place.project.tracker_project_id:
            raise unroutable(
                f"{place.root} uses the built-in tracker, but is bound to no project in this "
                "store; run `muster init` there"
            )
        require_held(db, place.project)
    return place


def require_held(db: Database, project: Registered) -> None:
    if not db.value("SELECT 1 FROM projects WHERE id = ?", (project.tracker_project_id,)):
        raise unroutable(
            f"{project.name} is bound to the tracker project {project.tracker_project_id}, which "
            "this store lacks; `muster restore` the store that has it, or run "
            f"`muster backend forget {project.name}` and then `muster init`"
        )


def _no_convention(project: Registered, root: Path | None) -> Refusal:
    return unroutable(
        f"the project {project.name} has no {conventions.FILE} in {root or 'any repository'}; "
        f"run `muster init` there, or `muster backend forget {project.name}`"
    )
