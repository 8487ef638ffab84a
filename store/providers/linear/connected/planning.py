"""Linear's own cycles and releases. They are not Muster's, so no built-in rule describes them."""

from typing import Any

from store.model.ids import is_uuid
from store.model.refusals import Refusal, unknown
from store.model.shape import Json
from store.model.workflow import Cycle
from store.providers.linear import queries
from store.providers.linear.client import PAGE_INFO, next_cursor
from store.providers.linear.connected.workspace import Workspace
from store.tools import lookup
from store.tools.context import Tx
from store.tools.cycles import ListCycles
from store.tools.releases import GetRelease, ListReleases

_WHEN = {"current": "isActive", "next": "isNext", "previous": "isPrevious"}
_CYCLE = "id number name startsAt endsAt isActive isPast isFuture team { id }"
_RELEASE = """id slugId name version description commitSha url createdAt updatedAt completedAt
    pipeline { id name } stage { id name type }"""
_NOTES = "releaseNotes { id title url documentContent { content } }"


def list_cycles(workspace: Workspace, tx: Tx, tool: ListCycles) -> Json:
    team_id = lookup.team(tx, tool.team_id).id if tool.team_id else None
    nodes = _cycles(workspace, team_id, {_WHEN[tool.type]: {"eq": True}} if tool.type else {})
    cycles = [node | {"teamId": node["team"]["id"]} for node in nodes]
    return {"cycles": sorted(cycles, key=lambda each: each["startsAt"]), "hasNextPage": False}


def cycle(workspace: Workspace, team_id: str | None, reference: str | int) -> Cycle:
    """By UUID, or within a team by number, `current`, `next` or `previous`."""
    wanted = str(reference).strip().lower()
    where: Json
    if is_uuid(wanted):
        where = {"id": {"eq": wanted}}
    elif team_id is None:
        raise Refusal(f"cycle `{reference}` needs a `team`: in Linear each has its own cycles")
    elif wanted in _WHEN or wanted.isdecimal():
        where = (
            {_WHEN[wanted]: {"eq": True}} if wanted in _WHEN else {"number": {"eq": int(wanted)}}
        )
    else:
        raise unknown("cycle", wanted, _WHEN, "give its number, or current, next or previous")
    if not (nodes := _cycles(workspace, team_id, where)):
        raise unknown("cycle", wanted, hint="list_cycles shows them")
    return workspace.put(Cycle, nodes)[0]


def _cycles(workspace: Workspace, team_id: str | None, where: Json) -> list[Json]:
    where = where | ({"team": {"id": {"eq": team_id}}} if team_id else {})
    pages = workspace.pages(Cycle, "cycles", where, _CYCLE, archived=False)
    return [node for page in pages for node in page]


def list_releases(workspace: Workspace, tx: Tx, tool: ListReleases) -> Json:
    tests = queries.dated_since(tool.since(tx))
    tests += [{name: _named(ref)} for name in ("pipeline", "stage") if (ref := getattr(tool, name))]
    if tool.query:
        tests.append({"or": [{f: {"containsIgnoreCase": tool.query}} for f in ("name", "version")]})
    if tool.stage_type:
        tests.append({"stage": {"type": {"eq": tool.stage_type}}})
    if tool.version:
        tests.append({"version": {"eq": tool.version}})
    if isinstance(tool.has_release_notes, bool):
        tests.append({"hasReleaseNotes": {"eq": tool.has_release_notes}})
    paging = {"first": tool.limit, "after": tool.cursor or None, "order": tool.order_by}
    found = _releases(workspace, tests, paging, tool.include_release_notes, tool.include_archived)
    cursor = next_cursor(found)
    page = {"releases": found["nodes"], "hasNextPage": bool(cursor)}
    return page | ({"cursor": cursor} if cursor else {})


def get_release(workspace: Workspace, tool: GetRelease) -> Any:
    test = {"id" if is_uuid(tool.id) else "version": {"eq": tool.id}}
    found = _releases(workspace, [test], {"first": 5}, tool.include_release_notes, True)["nodes"]
    if not found:
        raise unknown("release", tool.id, hint="list_releases gives ids and versions")
    if len(found) > 1:
        raise Refusal(f"use one of these ids: {', '.join(each['id'] for each in found)}")
    return found[0]


def _named(reference: str) -> Json:
    return (
        {"id": {"eq": reference}} if is_uuid(reference) else {"name": {"eqIgnoreCase": reference}}
    )


def _releases(
    workspace: Workspace, tests: list[Json], paging: Json, notes: bool, archived: bool
) -> Any:
    document = f"""query($filter: ReleaseFilter $first: Int $after: String
      $order: PaginationOrderBy $archived: Boolean) {{
      releases(filter: $filter first: $first after: $after orderBy: $order
        includeArchived: $archived) {{ nodes {{ {_RELEASE} {_NOTES * notes} }} {PAGE_INFO} }} }}"""
    variables = paging | {"filter": {"and": tests} if tests else None, "archived": archived}
    return workspace.linear.query(document, variables)["releases"]
