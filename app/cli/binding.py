"""A connected home's repositories, each bound to a project of the store behind the service.

The store's own register holds paths on its own machine, so these bindings stay in this home's pool.
"""

from pathlib import Path
from typing import Any

from store.model.ids import is_uuid
from store.model.records import Project
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers.references import SCOPED_LISTS
from store.providers.routing import scope
from syncclient.replica import Replica
lazy from app.cli.session import Session
lazy from store.providers import conventions

NOTE = "repositories"

_UNLESS_GIVEN = {"save_issue": "id", "claim_next_issue": "issueId"}


def scoped(replica: Replica, tool: str, arguments: Any) -> Any:
    """The arguments, with this repository's project where the store's machine would assume it."""
    if not _takes_a_project(tool, arguments) or not (project_id := _bound_here(replica)):
        return arguments
    if replica.status().is_loaded and not _held(replica, project_id):
        raise Refusal(
            "this repository is bound to a project that the store lacks; run `muster init` again",
            "unroutable",
        )
    return arguments | {"project": project_id}


def warnings(replica: Replica, tool: str, arguments: Json, result: Json) -> Json:
    """What the store's machine adds to a list that the binding has left empty."""
    if not scope.lists_it_all(tool, arguments) or result["issues"]:
        return {}
    if not (project := _held(replica, _bound_here(replica))):
        return {}
    with replica.reading() as tx:
        told = scope.beyond(tx.db, project.name)
    return {"warnings": told} if told else {}


def whereabouts(replica: Replica) -> Json | None:
    """For `muster backend`, since the service cannot see where its client stands."""
    project = _held(replica, _bound_here(replica))
    return _told(project.id, project.name) if project else None


def _told(project_id: str, name: str) -> Json:
    return {
        "backend": "builtin",
        "place": f"the built-in tracker (project {name})",
        "why": "`muster init` bound this repository to it, in this home",
        "trackerProjectId": project_id,
    }


def _bound_here(replica: Replica) -> str | None:
    if not (bound := replica.notes.get(NOTE)):
        return None
    return next((bound[r] for r in map(str, conventions.places(Path.cwd())) if r in bound), None)


def _takes_a_project(tool: str, arguments: Any) -> bool:
    tool = tool.removeprefix("linear_")
    if not isinstance(arguments, dict) or arguments.keys() & {"repo", "linearHistory"}:
        return False
    if scope.names_a_project(arguments):
        return False
    if tool == "get_cycle":
        return not is_uuid(str(arguments.get("id")))
    return tool in SCOPED_LISTS or (tool in _UNLESS_GIVEN and _UNLESS_GIVEN[tool] not in arguments)


def _held(replica: Replica, project_id: str | None) -> Project | None:
    with replica.reading() as tx:
        return tx.get(Project, project_id)


def bind(session: Session, name: str | None, backend: str | None, *, has_targets: bool) -> Json:
    """What `muster init` does on a connected home. It writes nothing in the repository."""
    assert session.connected
    session.connected.admit("save_project", as_owner=False)
    replica, found = session.connected.replica, conventions.find(Path.cwd())
    root = found.root if found else conventions.repository(Path.cwd())
    register = session.call("get_backends", {})["projects"]
    bound = replica.notes.get(NOTE, {})
    earlier = _held(replica, bound.get(str(root)))
    name = (name or "").strip() or (earlier.name if earlier else root.name)
    registered: Json = next((e for e in register if _same(e["project"], name)), {})
    saved = found and found.convention.backend
    wanted = {backend, saved, registered.get("backend")} - {None}
    if has_targets or wanted - {"builtin"}:
        is_set_up = saved and registered and len(wanted) == 1 and _same(name, root.name)
        if is_set_up and not has_targets:
            return registered | {"isNew": False}
        raise Refusal(
            "only a built-in project can be set up from a connected home. For another backend, "
            f"clone this repository into a folder called {root.name} on the machine that serves "
            f"{session.connected.transport.endpoint.url}, run `muster init` there with the same "
            "options, commit .muster/, and pull it here"
        )
    project, is_made = _project(session, name, registered.get("trackerProjectId"))
    replica.notes.put(NOTE, bound | {str(root): project["id"]})
    done = {"project": root.name, "isNew": False, "isNewProject": is_made}
    return _told(project["id"], project["name"]) | done


def _project(session: Session, name: str, registered_id: str | None) -> tuple[Json, bool]:
    """The one that the store's machine uses under that name, and whether it had to be made."""
    every = list(session.read_all("list_projects", {}, "projects"))
    found = [each for each in every if each["id"] == registered_id] or [
        each for each in every if _same(each["name"], name)
    ]
    if len(found) > 1:
        raise Refusal(f"several tracker projects are called {name}; rename one")
    return (found[0], False) if found else (session.edit("save_project", {"name": name}), True)


def _same(one: str, other: str) -> bool:
    return one.lower() == other.lower()
