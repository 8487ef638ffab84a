"""The records of the fleet's work: what happened, who holds what, and the proof."""

from typing import Literal

import msgspec

from store.model.actors import Actor
from store.model.records import Authored, Record
from store.model.shape import Json, Shape, always

RunStatus = Literal["active", "succeeded", "failed", "canceled"]
Gate = Literal["plan", "spend", "destructive_action", "merge", "external_write"]
EvidenceType = Literal["log", "screenshot", "video", "diff", "eval", "other"]
AskPurpose = Literal["verify", "decision", "gate"]

DEFAULT_CHAT = "global-default"
EVIDENCE_URL = "muster://evidence/sha256/"


class Event(Record, kw_only=True):
    """One line of an issue's history, and a link in the event chain."""

    model = "event"
    seq: int
    at: str
    issue_id: str
    identifier: str
    type: str
    actor: Actor
    self_echo: bool
    """True for the fleet's own activity, which wakes nobody."""
    prev_hash: str
    hash: str = ""
    body: str | None = None
    """What was reported. On an `edit` of long text, the text that was replaced."""
    field: str | None = None
    """On an `edit`, the argument that changed."""
    from_: str | None = msgspec.field(name="from", default=None)
    to: str | None = None
    status: str | None = None
    comment_id: str | None = None
    bundle_id: str | None = None
    run_id: str | None = None
    request_id: str | None = None
    gate: Gate | None = None
    purpose: AskPurpose | None = None
    via: str | None = None


class Lease(Record, kw_only=True):
    """Its id is the issue's. It stays after it expires, until released or taken over."""

    model = "lease"
    holder: str
    actor: Actor
    acquired_at: str
    expires_at: str

    def is_live(self, now: str) -> bool:
        return self.expires_at > now


class Run(Record, kw_only=True):
    model = "run"
    issue_id: str
    identifier: str
    number: int
    parent_run_id: str | None = always(None)
    status: RunStatus = always("active")
    actor: Actor
    worktree: str | None = always(None)
    branch: str | None = always(None)
    started_at: str
    ended_at: str | None = always(None)
    tokens: int | None = always(None)
    cost_usd: int | float | None = always(None)
    summary: str | None = always(None)
    paused: bool = False
    pending_gates: list[str] = []
    """The ids of the ask events that the owner has not approved."""


class Evidence(Record, kw_only=True):
    """Says what one blob is. Several records may share a blob."""

    model = "evidence"
    sha256: str
    size: int
    content_type: str
    file_name: str
    url: str
    created_at: str
    actor: Actor
    issue_id: str | None = None
    issue_key: str | None = None
    commit: str | None = None
    caption: str | None = None
    project: str | None = None
    repo: str | None = None
    model_name: str | None = msgspec.field(name="model", default=None)
    outcome: Literal["passed", "failed", "partial"] | None = None


class Reference(Shape, forbid_unknown_fields=True):
    record_id: str
    sha256: str
    url: str
    type: EvidenceType


class Check(Shape):
    actor: Actor
    at: str
    event_id: str


class Bundle(Record, kw_only=True):
    """Proof of work. The latest for an issue, or for a run, supersedes those before it."""

    model = "bundle"
    issue_id: str
    run_id: str | None = always(None)
    references: list[Reference]
    gaps: list[str]
    actor: Actor
    at: str
    checked: Check | None = None


class Option(Shape):
    option_id: str
    label: str


class ChoiceAnswer(Shape, tag_field="kind", tag="choice", forbid_unknown_fields=True):
    option_id: str


class TextAnswer(Shape, tag_field="kind", tag="text", forbid_unknown_fields=True):
    text: str


class Ask(Record, kw_only=True):
    """A question in the owner's mailbox. Its id is the `requestId`."""

    model = "ask"
    issue_id: str
    identifier: str
    event_id: str
    origin_run_id: str | None = always(None)
    purpose: AskPurpose
    prompt: str
    options: list[Option]
    """The first says yes, the second no."""
    gate: Gate | None = None
    actor: Actor
    created_at: str
    status: Literal["pending", "submitted", "cancelled"] = always("pending")
    answer: ChoiceAnswer | TextAnswer | None = None
    reason: str | None = None
    resolved_at: str | None = None
    resolved_by: Json | None = None


class Cycle(Authored, kw_only=True):
    model = "cycle"
    number: int
    name: str
    starts_at: str
    ends_at: str
    """Exclusive."""
    project_id: str | None = always(None)
    """None on an imported team cycle, which is history and never rolls over."""
    team_id: str | None = None
    rolled_over: bool = False


class ReleaseItem(Shape):
    key: str
    issue_id: str | None = None


class Release(Record, kw_only=True):
    """Its id is `repository:lane:version`."""

    model = "release"
    repository: str
    lane: str
    version: str
    tag: str
    commit: str
    date: str
    date_kind: Literal["tag", "commit", "published"]
    first_synced_at: str
    synced_at: str
    items: list[ReleaseItem]
    commits: list[Json] = []
    commits_left_out: int = 0
    """How many older commits it has than those listed. Its items come from all of them."""


class Wake(Record, kw_only=True):
    """Something that a lead must hear. It stays in the store and is not synced."""

    model = "wake"
    at: str
    source: Literal["tracker", "answer", "linear", "notice"]
    project_id: str | None = None
    """Decides the chat, at delivery."""
    issue_id: str | None = None
    identifier: str | None = None
    title: str | None = None
    project: str | None = None
    """The name of a project that is still in Linear."""
    events: list[Json]
    due_at: str | None = None
    """Until then it is held back, for the rest of a burst to join it."""
    chat: str | None = None
    """The chat that it was offered to."""
    recipient: str | None = None
    """Who took it there, where nobody else may confirm it."""
    offered_at: str | None = None
    received_at: str | None = None
