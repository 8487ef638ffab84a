"""Records as another tracker describes them, in terms that no one source owns.

A `ref` is the source's own name for a record: a UUID, which is kept as its id, or any other text,
from which an id is derived. Fields such as `team` and `parent` hold refs. A field left UNSET was
not stated, and stays as it is. Times are in the form of `times.stamp`.
"""

from typing import ClassVar, Literal, NamedTuple

from msgspec import UNSET, Struct

from store.model import records, workflow
from store.model.actors import Actor
from store.model.ids import derived_id, is_uuid
from store.model.records import Category, Health, Link
from store.model.shape import Json
from store.tools.tool import Opt

Ref = str


class Source(NamedTuple):
    name: str
    """Such as `beads` or `linear`. Ids are derived from it, so it never changes."""
    tool: str = "import"
    """What the journal calls the commits."""
    via: str = "import"
    """What the history says made its events."""
    mirrors: bool = False
    """Whether the store is a read-only copy, where the source always wins."""
    narrates: Literal["nothing", "changes", "everything"] = "changes"
    """Which events to work out: none, edits of issues, or new issues and comments too."""
    place: str | None = None
    """Which tracker of its kind it is, such as a repository's name, if the source says."""
    ordinal: int = 1
    """Tells apart trackers of one kind that use the same keys. The import works it out."""

    @property
    def label(self) -> str:
        return self.name if self.ordinal == 1 else f"{self.name}{self.ordinal}"

    def id_of(self, model: str, ref: Ref) -> str:
        if is_uuid(ref):
            return ref.lower()
        # One name is one person in every file, so that assigning to it is never ambiguous.
        return derived_id("imported", "" if model == "user" else self.label, model, ref.lower())


class Incoming(Struct, kw_only=True, omit_defaults=True, gc=False):
    stored_as: ClassVar[type[records.Authored]]

    ref: Ref
    created_at: Opt[str] = UNSET
    updated_at: str | None = None
    """A record older than the one already imported is left out."""
    archived_at: Opt[str | None] = UNSET
    removed_at: str | None = None
    """Deletes a comment and archives anything else. What was never imported stays out."""
    changed_by: Ref | None = None
    extra: Json | None = None
    """What has no field here. It joins the record's `source`, which is synced: keep it small."""


class Team(Incoming, kw_only=True):
    stored_as = records.Team
    name: Opt[str] = UNSET
    key: Opt[str] = UNSET


class Person(Incoming, kw_only=True):
    stored_as = records.User
    name: Opt[str] = UNSET
    display_name: Opt[str] = UNSET
    email: Opt[str | None] = UNSET
    actor: Actor | None = None
    """Who they are here, if that is known by more than a name. `external` marks an outsider."""


class Status(Incoming, kw_only=True):
    stored_as = records.IssueStatus
    name: Opt[str] = UNSET
    type: Opt[Category] = UNSET


class Label(Incoming, kw_only=True):
    stored_as = records.Label
    name: Opt[str] = UNSET
    description: Opt[str | None] = UNSET
    color: Opt[str] = UNSET
    team: Opt[Ref | None] = UNSET
    is_group: Opt[bool] = UNSET
    parent: Opt[Ref | None] = UNSET


class Project(Incoming, kw_only=True):
    stored_as = records.Project
    name: Opt[str] = UNSET
    slug: Opt[str] = UNSET
    summary: Opt[str] = UNSET
    description: Opt[str] = UNSET
    state: Opt[str] = UNSET
    """The name or type of a project status, such as `started`."""
    priority: Opt[int] = UNSET
    teams: Opt[list[Ref]] = UNSET
    lead: Opt[Ref | None] = UNSET
    creator: Opt[Ref | None] = UNSET
    start_date: Opt[str | None] = UNSET
    target_date: Opt[str | None] = UNSET
    links: Opt[list[Link]] = UNSET
    icon: Opt[str | None] = UNSET
    color: Opt[str | None] = UNSET


class Milestone(Incoming, kw_only=True):
    stored_as = records.Milestone
    project: Opt[Ref] = UNSET
    spare_project: str | None = None
    """The name of a project to hold it, from a source whose milestones stand alone."""
    name: Opt[str] = UNSET
    description: Opt[str] = UNSET
    target_date: Opt[str | None] = UNSET
    sort_order: Opt[float] = UNSET


class Cycle(Incoming, kw_only=True):
    """A team's cycle. It is history here, and never rolls over."""

    stored_as = workflow.Cycle
    team: Opt[Ref | None] = UNSET
    number: Opt[int] = UNSET
    name: Opt[str] = UNSET
    starts_at: Opt[str] = UNSET
    ends_at: Opt[str] = UNSET


class StatusUpdate(Incoming, kw_only=True):
    stored_as = records.StatusUpdate
    project: Opt[Ref] = UNSET
    body: Opt[str] = UNSET
    health: Opt[Health] = UNSET
    author: Opt[Ref | None] = UNSET


class Issue(Incoming, kw_only=True):
    stored_as = records.Issue
    key: Opt[str] = UNSET
    spare_key: str | None = None
    """The key to use if another issue, or another tracker of this kind, has `key`."""
    title: Opt[str] = UNSET
    description: Opt[str] = UNSET
    team: Opt[Ref] = UNSET
    status: Opt[Ref] = UNSET
    closed_somehow: bool = False
    """The source says only that it is closed, so a closed issue keeps the status that it has."""
    priority: Opt[int] = UNSET
    estimate: Opt[int | float | None] = UNSET
    due_date: Opt[str | None] = UNSET
    project: Opt[Ref | None] = UNSET
    milestone: Opt[Ref | None] = UNSET
    cycle: Opt[Ref | None] = UNSET
    assignee: Opt[Ref | None] = UNSET
    creator: Opt[Ref | None] = UNSET
    started_at: Opt[str | None] = UNSET
    completed_at: Opt[str | None] = UNSET
    canceled_at: Opt[str | None] = UNSET
    links: Opt[list[Link]] = UNSET
    labels: Opt[list[Ref]] = UNSET
    parent: Opt[Ref | None] = UNSET
    duplicate_of: Opt[Ref | None] = UNSET
    blocks: Opt[list[Ref]] = UNSET
    blocked_by: Opt[list[Ref]] = UNSET
    related_to: Opt[list[Ref]] = UNSET
    """Stating a relation on either end is enough."""
    keys: dict[Ref, str] | None = None
    """The keys of related issues whose refs are not their keys, in case they are not imported."""


class Document(Incoming, kw_only=True):
    stored_as = records.Document
    title: Opt[str] = UNSET
    content: Opt[str] = UNSET
    slug: Opt[str] = UNSET
    project: Opt[Ref | None] = UNSET
    issue: Opt[Ref | None] = UNSET
    team: Opt[Ref | None] = UNSET
    creator: Opt[Ref | None] = UNSET
    sort_order: Opt[float] = UNSET
    icon: Opt[str | None] = UNSET
    color: Opt[str | None] = UNSET


class Comment(Incoming, kw_only=True):
    """A new one names exactly one of the five things that can be commented on."""

    stored_as = records.Comment
    body: Opt[str] = UNSET
    issue: Opt[Ref | None] = UNSET
    project: Opt[Ref | None] = UNSET
    status_update: Opt[Ref | None] = UNSET
    document: Opt[Ref | None] = UNSET
    milestone: Opt[Ref | None] = UNSET
    parent: Opt[Ref | None] = UNSET
    author: Opt[Ref | None] = UNSET
    quoted_text: Opt[str | None] = UNSET


class Event(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A line of an issue's history. It is written once, and never changes."""

    ref: Ref
    issue: Ref
    type: str
    at: str
    by: Ref | None = None
    field: str | None = None
    from_: str | None = None
    to: str | None = None
    status: str | None = None
    body: str | None = None
    comment: Ref | None = None


class Note(NamedTuple):
    """Something that a reader could not keep. The report groups notes by reason."""

    where: str
    reason: str
    skipped: str | None = None
    """The model of the record, if all of it was left out."""


Item = Incoming | Event | Note

KINDS: tuple[type[Incoming], ...] = (
    *(Team, Person, Status, Label, Project, Milestone, Cycle),
    *(StatusUpdate, Issue, Document, Comment),
)
"""In the order of writing: each kind refers only to itself and those before it."""
