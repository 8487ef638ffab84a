"""Linear's records, flat. A query's answer and a webhook's `data` both become these."""

from contextlib import suppress
from typing import NamedTuple, cast, get_args

import msgspec
from msgspec import field

from store.model.records import Category, Health, Link
from store.model.shape import Json, Shape


class Bot(Shape):
    id: str | None = None
    type: str | None = None
    name: str | None = None
    user_display_name: str | None = None
    """The name that an app wrote under."""


class Node(Shape, kw_only=True):
    id: str
    created_at: str | None = None
    updated_at: str | None = None
    archived_at: str | None = None
    removed_at: str | None = None
    url: str | None = None

    @property
    def owner_id(self) -> str | None:
        """What the record is looked up under, besides its id."""
        return None


class Team(Node, kw_only=True):
    name: str
    key: str


class User(Node, kw_only=True):
    name: str
    display_name: str | None = None
    email: str | None = None


class WorkflowState(Node, kw_only=True):
    name: str
    type: str
    position: float = 0
    team_id: str | None = None


class IssueLabel(Node, kw_only=True):
    name: str
    description: str | None = None
    color: str = "#808080"
    is_group: bool = False
    parent_id: str | None = None
    team_id: str | None = None


class Cycle(Node, kw_only=True):
    number: float
    name: str | None = None
    starts_at: str
    ends_at: str
    completed_at: str | None = None
    team_id: str | None = None

    @property
    def label(self) -> str:
        return self.name or f"Cycle {int(self.number)}"


class Project(Node, kw_only=True):
    name: str
    description: str | None = None
    content: str | None = None
    slug_id: str
    status: Json | None = None
    priority: float = 0
    team_ids: list[str] = field(default_factory=list)
    lead_id: str | None = None
    creator_id: str | None = None
    start_date: str | None = None
    target_date: str | None = None
    icon: str | None = None
    color: str | None = None
    links: list[Link] = field(default_factory=list)


class ProjectMilestone(Node, kw_only=True):
    project_id: str
    name: str
    description: str | None = None
    target_date: str | None = None
    sort_order: float = 0


class ProjectUpdate(Node, kw_only=True):
    project_id: str
    body: str
    health: Health = "onTrack"
    user_id: str | None = None


class Document(Node, kw_only=True):
    title: str
    content: str | None = None
    slug_id: str
    sort_order: float = 0
    icon: str | None = None
    color: str | None = None
    project_id: str | None = None
    issue_id: str | None = None
    creator_id: str | None = None
    document_content_id: str | None = None

    @property
    def owner_id(self) -> str | None:
        return self.document_content_id


class Relation(Shape):
    """`issue_id` blocks, duplicates or is related to `related_issue_id`."""

    type: str
    issue_id: str
    related_issue_id: str


class Span(Shape):
    """An issue's stay in one state."""

    id: str
    state_id: str
    started_at: str
    ended_at: str | None = None


class Issue(Node, kw_only=True):
    identifier: str
    previous_identifiers: list[str] = field(default_factory=list)
    title: str
    description: str | None = None
    priority: float | None = None
    estimate: float | None = None
    due_date: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    canceled_at: str | None = None
    trashed: bool | None = None
    team_id: str
    state_id: str
    label_ids: list[str] = field(default_factory=list)
    project_id: str | None = None
    project_milestone_id: str | None = None
    cycle_id: str | None = None
    parent_id: str | None = None
    assignee_id: str | None = None
    delegate_id: str | None = None
    creator_id: str | None = None
    external_user_creator_id: str | None = None
    bot_actor: Bot | None = None
    relations: list[Relation] = field(default_factory=list)
    state_spans: list[Span] = field(default_factory=list)
    """Oldest first. Only an import reads them."""
    keys: dict[str, str] = field(default_factory=dict)
    """The identifiers of the issues that it names."""


class Attachment(Node, kw_only=True):
    issue_id: str
    title: str

    @property
    def owner_id(self) -> str | None:
        return self.issue_id


class Comment(Node, kw_only=True):
    body: str
    quoted_text: str | None = None
    edited_at: str | None = None
    parent_id: str | None = None
    issue_id: str | None = None
    project_id: str | None = None
    project_update_id: str | None = None
    document_content_id: str | None = None
    user_id: str | None = None
    external_user_id: str | None = None
    bot_actor: Bot | None = None


KINDS: dict[str, type[Node]] = {
    kind.__name__: kind
    for kind in (
        *(Team, User, WorkflowState, IssueLabel, Cycle, Project, ProjectMilestone),
        *(ProjectUpdate, Document, Issue, Attachment, Comment),
    )
}


class Statement(NamedTuple):
    """What Linear said of one record at one time. A field that is absent was not stated."""

    kind: str
    fields: Json
    at: str

    @property
    def id(self) -> str:
        return str(self.fields["id"])


def category_of(state_type: str) -> Category:
    """Triage has no category here, and Linear may add more types."""
    return cast(Category, state_type) if state_type in get_args(Category) else "backlog"


def stated(kind: str, node: Json) -> Statement:
    """A live record, with `team: {id}` read as `teamId`."""
    fields: Json = {"removedAt": None}
    for name in KINDS[kind].__struct_encode_fields__:
        if name in node:
            fields[name] = node[name]
        elif (nested := name.removesuffix("Id")) in node:
            fields[name] = node[nested].get("id") if isinstance(node[nested], dict) else None
    if isinstance(bot := fields.get("botActor"), str):
        # Webhooks give it as text.
        fields["botActor"] = {"name": bot}
        with suppress(msgspec.DecodeError):
            fields["botActor"] = msgspec.json.decode(bot, type=Json)
    return Statement(kind, fields, str(node.get("updatedAt") or ""))
