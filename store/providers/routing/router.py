"""The order of precedence: `repo`, the item's project, the worker's, the folder, the default."""

from pathlib import Path

from store.db.database import Database
from store.model.actors import Caller
from store.model.refusals import Refusal
from store.providers import references
from store.providers.registry import Registered
from store.providers.routing import items, places, scope
from store.providers.routing.places import Place, unroutable
from store.tools.tool import Tool, Write

SHARED_BY_PROJECTS = ("save_issue_label", "create_issue_label", "save_issue_status")


def route(db: Database, caller: Caller, tool: Tool, repo: str | None, cwd: Path | None) -> Place:
    """Call it inside a transaction."""
    place = _explicit(db, tool, repo, cwd) if repo else _implicit(db, caller, tool, cwd)
    if place.backend == "linear":
        items.require_whole_store(db)
    if caller.confined and isinstance(tool, Write) and not _is_own(db, caller, place):
        raise Refusal(f"your writes are held to your own project, and this one is for {place}")
    return place


def _explicit(db: Database, tool: Tool, repo: str, cwd: Path | None) -> Place:
    place = places.of_repo(db, repo, cwd)
    if place.backend == "linear":
        # What Linear still has of a cut-over project is a frozen copy.
        cut_over = _cut_over(db, items.named_by(db, tool))
        return _only(cut_over) if cut_over else place
    if place.backend == "builtin" and place.project:
        for name in references.to_projects(tool):
            homes = {record.home for record in items.projects_named(db, name)}
            is_registered_name = name.lower() == place.project.name.lower()
            if not is_registered_name and place.project.tracker_project_id not in homes:
                raise unroutable(f"`repo` is {place.name}, so the project cannot be `{name}`")
    return place


def _implicit(db: Database, caller: Caller, tool: Tool, cwd: Path | None) -> Place:
    if not (named := items.named_by(db, tool)):
        return _of_caller(db, caller, cwd)
    # Projects go by names, which any backend may have too. Keys and UUIDs are this store's own.
    keys = {*references.to_issues(tool), *references.to_others(tool)}
    born_here = any(r.reference in keys and not r.is_copy for each in named for r in each)
    by_reference, by_name = _cut_over(db, named), dict(items.registered_names(db, tool))
    # The name of a project that was once here stands for wherever it is now.
    by_reference |= {name: by_name[name] for name in by_name.keys() & by_reference.keys()}
    by_reference |= items.issues_elsewhere(db, tool)
    if not by_reference:
        place = _of_caller(db, caller, cwd)
        if place.backend != "builtin":
            # A name may be one of that backend's own projects, which cannot be seen from here.
            return Place("builtin", "it holds that record") if born_here else place
        if not by_name:
            return place
        by_reference = _unshared(db, by_name)
    place = _only(by_reference)
    if place.backend != "builtin" and born_here:
        raise unroutable(f"the call names records of the built-in tracker and of {place}; split it")
    if place.backend == "linear" and place.convention and place.convention.linear:
        references.rename_project(tool, place.name, place.convention.linear.project or place.name)
    return place


def _of_caller(db: Database, caller: Caller, cwd: Path | None) -> Place:
    if caller.project:
        return places.of_worker(db, caller.project)
    return (cwd and places.of_folder(db, cwd)) or places.by_default(db)


def _unshared(db: Database, by_name: dict[str, Place]) -> dict[str, Place]:
    for name, place in by_name.items():
        own = place.project and place.project.tracker_project_id
        if any(record.home != own for record in items.projects_named(db, name)):
            raise unroutable(
                f"`{name}` is a project in this store, and one in {place}; use a UUID, or `repo`"
            )
    return by_name


def _cut_over(db: Database, named: list[list[items.Held]]) -> dict[str, Place]:
    found = items.cut_over_among(db, named) if any(named) else ()
    return {name: Place("builtin", "it holds that record", project) for name, project in found}


def _only(by_reference: dict[str, Place]) -> Place:
    distinct = {(place.name, str(place)): name for name, place in by_reference.items()}
    if len(distinct) > 1:
        each = " and ".join(f"`{name}` is in {where}" for (_, where), name in distinct.items())
        raise unroutable(f"{each}; a call goes to one project, so split it or pass `repo`")
    return next(iter(by_reference.values()))


def _is_own(db: Database, caller: Caller, place: Place) -> bool:
    own = places.of_worker(db, caller.project or "")
    # Within the store, the commit itself holds the caller to its project.
    return own.backend == place.backend and (own.backend == "builtin" or own.name == place.name)


def scoped(caller: Caller, tool: Tool, project: Registered) -> Caller:
    """Point the call at the bound project, and hold a delegate's writes inside it."""
    project_id, name = project.tracker_project_id or "", tool.tool_name()
    references.rename_project(tool, project.name, project_id)
    if name in references.SCOPED_LISTS and not scope.names_a_project(tool.given()):
        references.fill_in(tool, project=project_id)
    if caller.confined:
        return caller
    is_held = caller.role in ("worker", "external") and name not in SHARED_BY_PROJECTS
    return Caller(caller.actor, caller.role, project_id, is_held)
