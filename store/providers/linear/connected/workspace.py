"""Linear's records, fetched as a call needs them and put where the rules can see them."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

from store.db import settings
from store.db.database import Database
from store.db.records import Records
from store.model.records import (
    Issue,
    IssueStatus,
    Label,
    Link,
    Project,
    ProjectStatus,
    Record,
    Team,
    User,
)
from store.model.shape import Json
from store.providers.linear import queries
from store.providers.linear.client import PAGE_INFO, Linear, next_cursor
from store.providers.linear.connected.kinds import KINDS, record_of
from store.providers.linear.errors import NotFound
from store.providers.linear.queries import Nested

Directory = dict[str, list[Json]]
"""The nodes of each root connection that holds names: teams, people, statuses, labels, projects."""

_NAMES: dict[str, type[Record]] = {
    "teams": Team,
    "users": User,
    "workflowStates": IssueStatus,
    "projectStatuses": ProjectStatus,
    "issueLabels": Label,
    "projects": Project,
}
_LINKS = (*queries.LINKS, Nested("children", "id", 5, 100))
LINKED = " ".join([KINDS[Issue].selection, *(each.page(each.first) for each in _LINKS)])
"""An issue with its relations, attachments and sub-issues."""


class Stale(Exception):
    """Linear named something that the directory does not have yet."""


def fetch_directory(linear: Linear, db: Database) -> None:
    """One request, and more only for a connection that overflows its first page."""

    def page(root: str, paging: str) -> str:
        selection = KINDS[_NAMES[root]].selection.replace(" content ", " ")
        paging += " includeArchived: true" + " includeDisabled: true" * (root == "users")
        return f"{root}({paging}) {{ nodes {{ {selection} }} {PAGE_INFO} }}"

    sizes = {
        root: 50 if root in ("teams", "projectStatuses", "projects") else 250 for root in _NAMES
    }
    data = linear.query(f"{{ {' '.join(page(root, f'first: {n}') for root, n in sizes.items())} }}")
    directory: Directory = {}
    for root, found in data.items():
        directory[root], after = found["nodes"], None
        while after := next_cursor(found, after):
            rest = f"query($after: String) {{ {page(root, 'first: 200 after: $after')} }}"
            found = linear.query(rest, {"after": after})[root]
            directory[root] += found["nodes"]
    settings.write(db, "directory", directory)


def read_directory(db: Database) -> Directory:
    return settings.read(db, "directory", Directory, {})


class Workspace:
    def __init__(
        self, linear: Linear, directory: Directory, db: Database, *, is_fresh: bool
    ) -> None:
        self.linear, self.directory, self.db, self.is_fresh = linear, directory, db, is_fresh
        self.relations: dict[str, Json] = {}
        """Linear's relation records among the issues loaded, by id."""
        self._label_names = {node["id"]: node["name"] for node in directory["issueLabels"]}
        self._named = {node["id"] for nodes in directory.values() for node in nodes}

    def furnish(self) -> None:
        records = Records(self.db)
        for root, kind in _NAMES.items():
            records.add(*(record_of(kind, node) for node in self.directory[root]))

    def keep_to_team(self, team_id: str) -> None:
        """Each team has statuses and labels of its own, often under the same names."""
        records = Records(self.db)
        for root in ("workflowStates", "issueLabels"):
            others = [
                node["id"]
                for node in self.directory[root]
                if node["team"] and node["team"]["id"] != team_id
            ]
            for record in records.find_many(_NAMES[root], others):
                records.delete(record)

    def drop_archived_statuses(self) -> None:
        records = Records(self.db)
        in_use = {status_id for (status_id,) in self.db.execute("SELECT status_id FROM issues")}
        for status in records.find(IssueStatus):
            if status.archived_at and status.id not in in_use:
                records.delete(status)

    def label_ids(self, issue: Issue) -> dict[str, str]:
        """The labels that the issue carries, by name."""
        return {self._label_names[i]: i for i in (issue.source or {}).get("labelIds", ())}

    def one[R: Record](self, kind: type[R], reference: str) -> R | None:
        selection = LINKED if kind is Issue else KINDS[kind].selection
        document = f"query($id: String!) {{ it: {KINDS[kind].root}(id: $id) {{ {selection} }} }}"
        try:
            node = self.linear.query(document, {"id": reference})["it"]
        except NotFound:
            return None
        record = self.put(kind, [node])[0]
        if isinstance(record, Issue):
            self.bring_neighbours([node])
        return record

    def all[R: Record](
        self, kind: type[R], root: str, where: Json | None = None, selection: str = ""
    ) -> list[R]:
        return self.put(
            kind, [node for page in self.pages(kind, root, where, selection) for node in page]
        )

    def pages(
        self,
        kind: type[Record],
        root: str,
        where: Json | None,
        selection: str = "",
        archived: bool = True,
    ) -> Iterator[list[Json]]:
        """By creation, Linear's default order, in which an edit during the scan moves nothing."""
        declared = f"$filter: {KINDS[kind].type}Filter" * bool(where)
        document = f"""query({declared} $first: Int $after: String) {{
          {root}({"filter: $filter" * bool(where)} first: $first after: $after
            includeArchived: {str(archived).lower()}) {{
            nodes {{ {selection or KINDS[kind].selection} }} {PAGE_INFO} }} }}"""
        first = 100 if selection == LINKED or kind is Project else 250
        return self.linear.pages(document, {"filter": where} if where else {}, root, first=first)

    def under[R: Record](self, owner: Record, name: str, kind: type[R], **known: Any) -> list[R]:
        return self.put(kind, self.nodes_under(owner, name, KINDS[kind].selection), **known)

    def nodes_under(self, owner: Record, name: str, selection: str) -> list[Json]:
        return self._nodes_under(KINDS[type(owner)].root, owner.id, name, selection)

    def _nodes_under(self, root: str, owner_id: str, name: str, selection: str) -> list[Json]:
        document = f"""query($id: String! $first: Int $after: String) {{ {root}(id: $id) {{
          {name}(first: $first after: $after) {{ nodes {{ {selection} }} {PAGE_INFO} }} }} }}"""
        return list(self.linear.nodes(document, {"id": owner_id}, root, name, first=100))

    def put[R: Record](self, kind: type[R], nodes: list[Json], **known: Any) -> list[R]:
        found = [record_of(kind, node, **known) for node in nodes]
        for node, record in zip(nodes, found, strict=True):
            if isinstance(record, Issue):
                self._complete(record, node)
        records = Records(self.db)
        held = {each.id for each in records.find_many(kind, [each.id for each in found])}
        records.add(*{each.id: each for each in found if each.id not in held}.values())
        for record in (each for each in found if each.id in held):
            records.put(record)
        return found

    def bring_neighbours(self, nodes: Iterable[Json]) -> None:
        """The parents, sub-issues and related issues that are not here yet."""
        ends = [end for r in self.relations.values() for end in (r["issue"], r["relatedIssue"])]
        ends += [
            end for node in nodes for end in (node["parent"], *node["children"]["nodes"]) if end
        ]
        wanted = {end["id"] for end in ends}
        held = {issue.id for issue in Records(self.db).find_many(Issue, list(wanted))}
        for missing in batched(sorted(wanted - held), 200):
            self.all(Issue, "issues", {"id": {"in": list(missing)}})

    def _complete(self, issue: Issue, node: Json) -> None:
        named = {issue.team_id, issue.status_id, issue.project_id, issue.assignee_id}
        if not self.is_fresh and {*named, *node["labelIds"]} - self._named - {None}:
            raise Stale
        known = [label for label in node["labelIds"] if label in self._label_names]
        issue.labels = [self._label_names[label] for label in known]
        issue.source = {"url": node["url"], "labelIds": known}
        if parent := node["parent"]:
            issue.outside[parent["id"]] = parent["identifier"]
        if "relations" in node:
            self._link(issue, node)

    def _link(self, issue: Issue, node: Json) -> None:
        for nested in _LINKS:
            if node[nested.name]["pageInfo"]["hasNextPage"]:
                rest = self._nodes_under("issue", issue.id, nested.name, nested.fields)
                node[nested.name]["nodes"] = rest
        attached = sorted(node["attachments"]["nodes"], key=lambda each: each["createdAt"])
        issue.links = [Link(each["url"], each["title"]) for each in attached]
        for relation in (*node["relations"]["nodes"], *node["inverseRelations"]["nodes"]):
            self.relations[relation["id"]] = relation
            field, other = end_of(relation, issue.id)
            issue.outside[other["id"]] = other["identifier"]
            if field == "duplicate_of":
                issue.duplicate_of = other["id"]
            elif field and other["id"] not in getattr(issue, field):
                getattr(issue, field).append(other["id"])


def end_of(relation: Json, issue_id: str) -> tuple[str | None, Json]:
    """The issue's field that shows the relation, and the issue at its other end."""
    is_source = relation["issue"]["id"] == issue_id
    fields = {"blocks": ("blocked_by", "blocks"), "duplicate": (None, "duplicate_of")}
    field = fields.get(relation["type"], ("related_to", "related_to"))[is_source]
    return field, relation["relatedIssue" if is_source else "issue"]
