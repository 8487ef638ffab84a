"""The records that Linear would recognise, as they are stored and synced."""

from typing import ClassVar, Literal

from store.model.actors import Actor
from store.model.shape import Json, Shape, always

Category = Literal["backlog", "unstarted", "started", "completed", "canceled", "duplicate"]
Stage = Literal["reported", "accepted", "landed", "delivered", "owner-verified"]
Health = Literal["onTrack", "atRisk", "offTrack"]

STAGES: tuple[Stage, ...] = ("reported", "accepted", "landed", "delivered", "owner-verified")
CLOSED: frozenset[Category] = frozenset(("completed", "canceled", "duplicate"))
PRIORITY_LABELS = ("None", "Urgent", "High", "Medium", "Low")


def urgency(priority: int) -> int:
    """Priority as a rank: 4 for urgent, down to 1 for low, and 0 for none."""
    return 5 - priority if priority else 0


class Record(Shape, kw_only=True):
    model: ClassVar[str]
    """Its name on the sync wire."""

    id: str


class Authored(Record, kw_only=True):
    """A record that people edit. Saving it stamps when, and by whom."""

    created_at: str = ""
    updated_at: str = ""
    created_by_actor: Actor | None = None
    updated_by_actor: Actor | None = None
    archived_at: str | None = None
    source: Json | None = None
    """Where an imported record came from, and what it held there that has no field here."""

    @property
    def is_untrusted(self) -> bool:
        """Whether someone outside the workspace wrote it."""
        return self.created_by_actor is not None and self.created_by_actor.type == "external"


class Link(Shape):
    url: str
    title: str


class Team(Authored, kw_only=True):
    model = "team"
    name: str
    key: str


class User(Authored, kw_only=True):
    model = "user"
    name: str
    display_name: str
    is_local: bool = always(False)
    """True only for the owner."""
    email: str | None = None


class IssueStatus(Authored, kw_only=True):
    model = "issue_status"
    name: str
    type: Category
    position: float = always(0)
    stage: Stage | None = None


class ProjectStatus(Authored, kw_only=True):
    model = "project_status"
    name: str
    type: str
    position: float = always(0)


class Label(Authored, kw_only=True):
    model = "label"
    name: str
    description: str | None = always(None)
    color: str = always("#808080")
    team_id: str | None = always(None)
    is_group: bool = always(False)
    parent_id: str | None = always(None)
    multi_select: bool = False
    """Whether an issue may carry several labels of this group."""


class Issue(Authored, kw_only=True):
    model = "issue"
    identifier: str
    title: str
    description: str = always("")
    team_id: str
    project_id: str | None = always(None)
    status_id: str
    status_type: Category
    """The status's category, repeated here so that open work can be indexed."""
    priority: int = always(0)
    labels: list[str] = always([])
    assignee_id: str | None = always(None)
    creator_id: str | None = always(None)
    parent_id: str | None = always(None)
    blocks: list[str] = always([])
    blocked_by: list[str] = always([])
    related_to: list[str] = always([])
    duplicate_of: str | None = always(None)
    due_date: str | None = always(None)
    estimate: int | float | None = always(None)
    links: list[Link] = always([])
    stage: Stage | None = always(None)
    """None on an imported issue: its status was observed elsewhere, not delivered here."""
    milestone_id: str | None = None
    cycle_id: str | None = None
    blocked: bool = False
    asking: bool = False
    errored: bool = False
    started_at: str | None = None
    completed_at: str | None = None
    canceled_at: str | None = None
    outside: dict[str, str] = {}
    """The keys of related issues that this store does not hold, by their ids."""

    @property
    def is_open(self) -> bool:
        return self.status_type not in CLOSED


class Comment(Authored, kw_only=True):
    model = "comment"
    body: str = ""
    parent_id: str | None = always(None)
    issue_id: str | None = always(None)
    project_id: str | None = always(None)
    status_update_id: str | None = always(None)
    document_id: str | None = None
    milestone_id: str | None = None
    user_id: str | None = always(None)
    quoted_text: str | None = always(None)

    @property
    def target_id(self) -> str | None:
        return (
            self.issue_id
            or self.status_update_id
            or self.document_id
            or self.milestone_id
            or self.project_id
        )


class Project(Authored, kw_only=True):
    model = "project"
    identifier: str
    slug: str
    name: str
    summary: str = always("")
    description: str = always("")
    status_id: str
    priority: int = always(0)
    team_ids: list[str] = always([])
    lead_team_id: str | None = always(None)
    lead_id: str | None = always(None)
    labels: list[str] = always([])
    start_date: str | None = always(None)
    target_date: str | None = always(None)
    links: list[Link] = always([])
    cycle_days: int = always(7)
    icon: str | None = None
    color: str | None = None


class StatusUpdate(Authored, kw_only=True):
    model = "status_update"
    type: str = always("project")
    project_id: str
    body: str
    health: Health = always("onTrack")
    user_id: str | None = always(None)
    is_diff_hidden: bool = False


class Milestone(Authored, kw_only=True):
    model = "milestone"
    project_id: str
    name: str
    description: str = always("")
    target_date: str | None = always(None)
    sort_order: float = always(0)


class Document(Authored, kw_only=True):
    model = "document"
    title: str
    content: str = always("")
    slug: str
    project_id: str | None = always(None)
    issue_id: str | None = None
    team_id: str | None = None
    creator_id: str | None = always(None)
    sort_order: float = always(0)
    icon: str | None = None
    color: str | None = None
