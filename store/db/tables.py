"""Which table holds each kind of record, and what is copied out of the record to index it."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import msgspec

from store.model.records import (
    Authored,
    Comment,
    Document,
    Issue,
    IssueStatus,
    Label,
    Milestone,
    Project,
    ProjectStatus,
    Record,
    StatusUpdate,
    Team,
    User,
    urgency,
)
from store.model.refusals import Damaged
from store.model.workflow import Ask, Bundle, Cycle, Event, Evidence, Lease, Release, Run, Wake

Columns = dict[str, Any]


class Table[R: Record]:
    def __init__(
        self,
        name: str,
        kind: type[R],
        columns: Callable[[R], Columns] = lambda record: {},
        *,
        lists: dict[str, Callable[[R], Iterable[str]]] | None = None,
        searched: tuple[str, ...] = (),
        in_workspace: bool = False,
        synced: bool = True,
    ) -> None:
        self.name = name
        self.kind = kind
        self.columns = columns
        self.lists = lists or {}
        """Side tables of (id, value), for fields that hold several values."""
        self.searched = searched
        """The fields that a search looks through."""
        self.in_workspace = in_workspace
        """Whether its records join the `workspace` sync group besides their own."""
        self.synced = synced

    def text(self, record: R) -> str:
        return " ".join([getattr(record, field) for field in self.searched])

    @cached_property
    def _decoder(self) -> msgspec.json.Decoder[R]:
        return msgspec.json.Decoder(self.kind)

    def decode(self, data: str | bytes | msgspec.Raw) -> R:
        try:
            return self._decoder.decode(data)
        except msgspec.DecodeError as error:
            raise Damaged(
                f"a row of {self.name} cannot be read ({error}); `muster doctor` says more"
            ) from error


def _dates(record: Authored) -> Columns:
    return {"created_at": record.created_at, "updated_at": record.updated_at}


def _archived(record: Authored) -> int:
    return int(record.archived_at is not None)


def _issue(issue: Issue) -> Columns:
    is_open, archived = issue.is_open, _archived(issue)
    before_landing = issue.stage in (None, "reported", "accepted")
    return {
        "key": issue.identifier.lower(),
        "urgency": urgency(issue.priority),
        "open": int(is_open),
        "archived": archived,
        "workable": int(is_open and before_landing and not issue.blocked and not archived),
        "created_at": issue.created_at,
        "updated_at": issue.updated_at,
        "status_id": issue.status_id,
        "stage": issue.stage,
        "team_id": issue.team_id,
        "assignee_id": issue.assignee_id,
        "creator_id": issue.creator_id,
        "parent_id": issue.parent_id,
        "cycle_id": issue.cycle_id,
    }


def _project(project: Project) -> Columns:
    return {
        "name": project.name.lower(),
        "slug": project.slug.lower(),
        "key": project.identifier.lower(),
    }


def _document(document: Document) -> Columns:
    return _dates(document) | {
        "issue_id": document.issue_id,
        "slug": document.slug.lower(),
        "team_id": document.team_id,
        "creator_id": document.creator_id,
        "archived": _archived(document),
    }


def _cycle(cycle: Cycle) -> Columns:
    will_roll = cycle.project_id and not cycle.rolled_over
    return {"number": cycle.number, "rolls_at": cycle.ends_at if will_roll else None}


def _event(event: Event) -> Columns:
    is_cycle = event.type == "cycle"
    return {
        "seq": event.seq,
        "issue_id": event.issue_id,
        "type": event.type,
        "at": event.at,
        "from_cycle": event.from_ if is_cycle else None,
        "to_cycle": event.to if is_cycle else None,
    }


def _evidence(evidence: Evidence) -> Columns:
    return {
        "issue_id": evidence.issue_id,
        "issue_key": evidence.issue_key and evidence.issue_key.lower(),
        "commit_id": evidence.commit,
        "sha256": evidence.sha256,
        "created_at": evidence.created_at,
    }


def _wake(wake: Wake) -> Columns:
    return {
        "at": wake.at,
        "waiting": int(wake.received_at is None),
        "source": wake.source,
        "project_id": wake.project_id or "",
    }


# Whatever a record refers to comes before it, and a bootstrap sends them in this order.
TABLES: tuple[Table[Any], ...] = (
    Table("teams", Team),
    Table("users", User, lambda user: {"name": user.name.lower()}),
    Table("issue_statuses", IssueStatus),
    Table("project_statuses", ProjectStatus),
    Table("labels", Label, lambda label: {"name": label.name.lower()}),
    Table("projects", Project, _project, in_workspace=True),
    Table("milestones", Milestone, in_workspace=True),
    Table("cycles", Cycle, _cycle, in_workspace=True),
    Table(
        "status_updates",
        StatusUpdate,
        lambda update: _dates(update) | {"user_id": update.user_id, "archived": _archived(update)},
        in_workspace=True,
    ),
    Table(
        "issues",
        Issue,
        _issue,
        lists={
            "issue_labels": lambda issue: issue.labels,
            "issue_blockers": lambda issue: issue.blocked_by,
            "issue_outsiders": lambda issue: issue.outside,
        },
        searched=("identifier", "title", "description"),
    ),
    Table("documents", Document, _document, in_workspace=True),
    Table(
        "comments",
        Comment,
        lambda comment: _dates(comment) | {"target_id": comment.target_id},
        searched=("body",),
    ),
    Table("leases", Lease, lambda lease: {"expires_at": lease.expires_at}),
    Table(
        "runs",
        Run,
        lambda run: {"issue_id": run.issue_id, "status": run.status, "started_at": run.started_at},
    ),
    Table("evidence", Evidence, _evidence),
    Table(
        "bundles",
        Bundle,
        lambda b: {"issue_id": b.issue_id, "subject_id": b.run_id or b.issue_id, "at": b.at},
    ),
    Table(
        "asks",
        Ask,
        lambda ask: {"issue_id": ask.issue_id, "status": ask.status, "created_at": ask.created_at},
    ),
    Table(
        "releases",
        Release,
        lambda release: {"date": release.date},
        lists={"release_issues": lambda r: [item.issue_id for item in r.items if item.issue_id]},
        in_workspace=True,
    ),
    Table("events", Event, _event),
    Table("wakes", Wake, _wake, synced=False),
)

TABLE_OF_MODEL: dict[str, Table[Any]] = {table.kind.model: table for table in TABLES}


def table_of[R: Record](kind: type[R]) -> Table[R]:
    return TABLE_OF_MODEL[kind.model]
