"""Reads records from Linear, each with every page beneath it. It has no way to write."""

from collections.abc import Iterator

from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers.linear import errors, queries
from store.providers.linear.client import Linear, next_cursor
from store.providers.linear.queries import Nested
from store.providers.linear.shapes import Statement, stated
from store.providers.progress import Progress, silent

_KIND_UNDER = {
    "teams": "Team",
    "cycles": "Cycle",
    "projectMilestones": "ProjectMilestone",
    "projectUpdates": "ProjectUpdate",
    "attachments": "Attachment",
    "comments": "Comment",
}


class Capture:
    def __init__(self, linear: Linear, progress: Progress = silent) -> None:
        self.linear = linear
        self.statements: list[Statement] = []
        self.histories: dict[str, list[Json]] = {}
        """By issue."""
        self._progress = progress

    def project(self, project_id: str) -> tuple[Json, Json]:
        """The project itself, and its one team."""
        try:
            project = self.one("Project", project_id, queries.TEAMS, *queries.OF_PROJECT)
        except errors.NotFound:
            raise errors.NotFound(
                f"Linear has no project `{project_id}` that this key can see; "
                "`muster linear projects` lists them"
            ) from None
        teams = project["teams"]["nodes"]
        if len(teams) != 1:
            keys = ", ".join(sorted(team["key"] for team in teams))
            raise Refusal(
                f"{project['name']} belongs to {len(teams)} teams ({keys}); Muster copies "
                "a project of one team, so move its issues to one in Linear first",
                "linear_several_teams",
            )
        return project, teams[0]

    def contents(self, project_id: str, team_id: str, *, with_past: bool = True) -> None:
        """What names others is read first, so that whatever it names exists by the end."""
        self._every("Comment", project_id, 250)
        self._every("Document", project_id, 50, queries.COMMENTS)
        nested = queries.LINKS + (queries.PAST if with_past else ())
        self._every("Issue", project_id, queries.ISSUES_PER_PAGE if with_past else 150, *nested)
        self.one("Team", team_id, queries.CYCLES)
        for kind in ("WorkflowState", "IssueLabel", "User"):
            self._every(kind, None, 250)

    def one(self, kind: str, record_id: str, *nested: Nested) -> Json:
        data = self.linear.query(queries.one(kind, nested), {"id": record_id})
        node: Json = data[queries.root_of(kind)]
        self._keep(kind, [node], nested)
        return node

    def _every(self, kind: str, project_id: str | None, first: int, *nested: Nested) -> None:
        root, nodes = queries.SCOPES[kind][0], []
        variables = {"project": project_id} if project_id else {}
        for page in self.linear.pages(queries.listing(kind, nested), variables, root, first=first):
            nodes += page
            self._progress(f"Reading {root}", len(nodes))
        self._keep(kind, nodes, nested)

    def _keep(self, kind: str, nodes: list[Json], nested: tuple[Nested, ...]) -> None:
        for each in nested:
            self._complete(kind, nodes, each)
        for node in reversed(nodes):  # Oldest first.
            self.statements += _statements(kind, node)
            if "history" in node:
                self.histories[node["id"]] = node["history"]["nodes"]

    def _complete(self, kind: str, nodes: list[Json], nested: Nested) -> None:
        """Fetch the rest of a nested connection, for every record whose first page overflowed."""
        waiting = [node for node in nodes if next_cursor(node[nested.name])]
        size, done = queries.FOLLOW_UPS_PER_REQUEST, 0
        while waiting:
            batch = waiting[:size]
            variables: Json = {}
            for n, node in enumerate(batch):
                variables |= {f"id{n}": node["id"], f"after{n}": next_cursor(node[nested.name])}
            try:
                data = self.linear.query(queries.follow_up(kind, nested, len(batch)), variables)
            except errors.TooComplex:
                if not (size := len(batch) // 2):
                    raise
                continue
            del waiting[: len(batch)]
            for n, node in enumerate(batch):
                page, held = data[f"r{n}"][nested.name], node[nested.name]
                held["nodes"] += page["nodes"]
                held["pageInfo"] = page["pageInfo"]
                if next_cursor(page, variables[f"after{n}"]):
                    waiting.append(node)
            self._progress(f"Reading more {nested.name}", done := done + len(batch))


def _statements(kind: str, node: Json) -> Iterator[Statement]:
    def under(name: str) -> list[Json]:
        return node[name]["nodes"] if name in node else []

    more: Json = {}
    if "relations" in node:
        more = _relations(node, under("relations") + under("inverseRelations"))
    if "stateHistory" in node:
        more["stateSpans"] = sorted(under("stateHistory"), key=lambda span: span["startedAt"])
    if "externalLinks" in node:
        links = [{"url": each["url"], "title": each["label"]} for each in under("externalLinks")]
        more = {"links": links, "teamIds": [team["id"] for team in under("teams")]}
    yield stated(kind, node | more)
    if outsider := node.get("externalUser") or node.get("externalUserCreator"):
        yield stated("User", outsider)
    for name, child in _KIND_UNDER.items():
        for each in reversed(under(name)):
            parent = {"issueId": node["id"]} if child == "Attachment" else {}
            yield from _statements(child, each | parent)


def _relations(issue: Json, relations: list[Json]) -> Json:
    ends = [each[end] for each in relations for end in ("issue", "relatedIssue")]
    flat = {(each["type"], each["issue"]["id"], each["relatedIssue"]["id"]) for each in relations}
    return {
        "relations": [
            {"type": kind, "issueId": source, "relatedIssueId": target}
            for kind, source, target in sorted(flat)
        ],
        "keys": {end["id"]: end["identifier"] for end in filter(None, (*ends, issue["parent"]))},
    }
