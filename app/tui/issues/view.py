"""A way of looking at the issues: which ones, in what groups and order, as a list or a board."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from store.db.issue_query import IssueQuery
from store.model.ledger import UNPROJECTED
from store.model.records import CLOSED, PRIORITY_LABELS, Issue, IssueStatus, Project, User, urgency
from store.tools import lookup
from store.tools.context import Tx

OPEN = "is:open"


class View(msgspec.Struct, frozen=True):
    filter: str = OPEN
    project: str | None = None
    """A project's id, `unprojected`, or None for all."""
    group: str = "none"
    sort: str = "priority"
    board: bool = False


BUILT_IN = {
    "Open": View(),
    "Mine": View("is:open @me"),
    "In progress": View("is:started", group="status"),
    "Waiting for me": View("is:asking"),
    "Blocked": View("is:blocked"),
    "Untriaged": View("is:open p:none", sort="newest"),
    "Recently changed": View("", sort="updated"),
    "Closed": View("is:closed", sort="updated"),
}


class Sort(NamedTuple):
    title: str
    columns: tuple[str, ...]
    descending: bool = True

    def position(self, issue: Issue) -> tuple[Any, ...]:
        copied = {"urgency": urgency(issue.priority), "key": issue.identifier.lower()}
        return tuple(copied[c] if c in copied else getattr(issue, c) for c in self.columns)


SORTS = {
    # By creation within a priority, so that editing an issue does not move it.
    "priority": Sort("Priority", ("urgency", "created_at", "key")),
    "updated": Sort("Last changed", ("updated_at", "key")),
    "newest": Sort("Newest", ("created_at", "key")),
    "oldest": Sort("Oldest", ("created_at", "key"), descending=False),
}


class Grouping(NamedTuple):
    title: str
    column: str | None
    value_of: Callable[[Issue], Any]
    groups: Callable[[Tx, IssueQuery], dict[Any, str]]
    """Each value of the column → its heading, in order."""


def statuses_in_flow(tx: Tx) -> list[IssueStatus]:
    flow = ("backlog", "unstarted", "started", "completed", "canceled", "duplicate")
    return sorted(lookup.statuses(tx, IssueStatus), key=lambda status: flow.index(status.type))


def _possible_statuses(tx: Tx, query: IssueQuery) -> dict[Any, str]:
    return {
        status.id: status.name
        for status in statuses_in_flow(tx)
        if query.is_open in (None, status.type not in CLOSED)
        if status.id in query.columns.get("status_id", [status.id])
    }


def _named(tx: Tx, kind: type[Project] | type[User]) -> dict[Any, str]:
    found: list[Any] = tx.find(kind, "1 = 1 ORDER BY name")
    return {each.id: each.name for each in found}


GROUPINGS = {
    "none": Grouping("Nothing", None, lambda issue: None, lambda tx, query: {None: ""}),
    "status": Grouping(
        "Status",
        "status_id",
        lambda issue: issue.status_id,
        _possible_statuses,
    ),
    "priority": Grouping(
        "Priority",
        "urgency",
        lambda issue: urgency(issue.priority),
        lambda tx, query: (
            {urgency(n): PRIORITY_LABELS[n] for n in (1, 2, 3, 4)} | {0: "No priority"}
        ),
    ),
    "project": Grouping(
        "Project",
        "home",
        lambda issue: issue.project_id or UNPROJECTED,
        lambda tx, query: _named(tx, Project) | {UNPROJECTED: "No project"},
    ),
    "assignee": Grouping(
        "Assignee",
        "assignee_id",
        lambda issue: issue.assignee_id,
        lambda tx, query: _named(tx, User) | {None: "Unassigned"},
    ),
}
