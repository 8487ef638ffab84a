"""Where the records that a call names live. Call these inside a transaction."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from store.db.database import Database
from store.model.ids import is_uuid
from store.model.refusals import Refusal
from store.providers import conventions, references, registry
from store.providers.registry import Registered
from store.providers.routing import places
from store.providers.routing.places import Place, unroutable
from store.tools.tool import Tool

_TABLES = (
    *("issues", "comments", "projects", "status_updates", "documents", "milestones"),
    *("cycles", "runs", "bundles"),
)
_BY_UUID = " UNION ALL ".join(f"SELECT home, data FROM {name} WHERE id = ?" for name in _TABLES)
_BY_KEY = "SELECT home, data FROM issues WHERE key = ?"
_BY_NAME = "SELECT home, data FROM projects WHERE name = ? OR slug = ? OR key = ?"
_BY_SLUG = "SELECT home, data FROM documents WHERE slug = ?"


class Held(NamedTuple):
    """A record of the built-in store that a reference names."""

    reference: str
    home: str
    """Its project's UUID, if it has one."""
    is_copy: bool
    """Whether it was imported, so that another tracker may hold the original."""


def held(db: Database, reference: str, *queries: str) -> list[Held]:
    wanted = reference.strip().lower()
    rows = [
        row
        for query in ((_BY_UUID,) if is_uuid(wanted) else queries)
        for row in db.execute(query, [wanted] * query.count("?"))
    ]
    return [Held(reference, home, '"source":{' in data) for home, data in rows]


def projects_named(db: Database, reference: str) -> list[Held]:
    return held(db, reference, _BY_NAME)


def named_by(db: Database, tool: Tool) -> list[list[Held]]:
    """For each reference of the call, every record that it could mean."""
    by_slug = (_BY_SLUG,) * ("document" in tool.tool_name() or hasattr(tool, "document_id"))
    # `#12` is somebody's twelfth issue in every repository, so it says nothing of which.
    keys = [key for key in references.to_issues(tool) if not key.lstrip("#").isdecimal()]
    return [
        *(held(db, key, _BY_KEY) for key in keys),
        *(projects_named(db, name) for name in references.to_projects(tool)),
        *(held(db, other, *by_slug) for other in references.to_others(tool)),
    ]


def is_cut_over(project: Registered) -> bool:
    """A convention that cannot be read counts as cut over, so that nothing falls back to Linear."""
    if not project.tracker_project_id:
        return False
    try:
        saved = [found.backend for root in project.roots if (found := conventions.read(root))]
    except Refusal:
        return True
    return set(saved) != {"linear"}


def cut_over_among(db: Database, named: Iterable[list[Held]]) -> Iterator[tuple[str, Registered]]:
    """Each reference to a record of a cut-over project, with that project."""
    bound = {project.tracker_project_id: project for project in registry.every(db)}
    verdicts: dict[str, bool] = {}
    for meanings in named:
        for record in (each for each in meanings if each.home in bound):
            if record.home not in verdicts:
                verdicts[record.home] = is_cut_over(bound[record.home])
            if not verdicts[record.home]:
                continue
            if len({each.home for each in meanings}) > 1:
                raise unroutable(
                    f"`{record.reference}` names records of more than one project; use a UUID"
                )
            yield record.reference, bound[record.home]


def first_cut_over(db: Database, texts: Iterable[str]) -> tuple[str, Registered] | None:
    """As `cut_over_among`, for values that could be any kind of reference."""
    require_whole_store(db)
    if not any(project.tracker_project_id for project in registry.every(db)):
        return None
    named = (held(db, text, _BY_KEY, _BY_NAME, _BY_SLUG) for text in texts if len(text) <= 512)
    return next(cut_over_among(db, named), None)


def require_whole_store(db: Database) -> None:
    """A store that has lost a cut-over project cannot say which references are that project's."""
    for project in registry.every(db):
        if is_cut_over(project):
            places.require_held(db, project)


def registered_names(db: Database, tool: Tool) -> Iterator[tuple[str, Place]]:
    for name in references.to_projects(tool):
        if project := registry.get(db, name):
            yield name, places.of_project(db, project)


def issues_elsewhere(db: Database, tool: Tool) -> Iterator[tuple[str, Place]]:
    """Each reference to an item in the files, or on the GitHub, of a registered repository."""
    keys = [key for key in references.to_issues(tool) if re.match(r"(?i)w-|.+/.+#", key)]
    for project in registry.every(db) if keys else ():
        for root in project.roots:
            try:
                convention = conventions.read(root)
            except Refusal:
                continue
            if convention:
                place = places.said_by(root, convention, project)
                yield from ((key, place) for key in keys if _holds(place, key))


def _holds(place: Place, key: str) -> bool:
    if place.backend == "github":
        return key.lower().startswith(f"{place.github_repo.lower()}#")
    if place.backend == "markdown" and place.root and re.fullmatch(r"(?i)w-[a-z0-9]{6}", key):
        return any((place.root / place.directory).glob(f"W-{key[2:].lower()}*.md"))
    return False
