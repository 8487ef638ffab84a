"""The sync protocol's commands and replies."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from store.model import limits
from store.model.actors import Actor
from store.model.ledger import Delta, ModelLine
from store.model.shape import Json, Shape, always

SCHEMA_VERSION = 1
MAX_GROUPS = 100
EVERY_GROUP = "*"

LAZY_FIELDS = {
    "comment": ("body", "quotedText"),
    "event": ("body",),
    "run": ("summary", "worktree", "branch"),
}
"""What a lazy bootstrap leaves out, and names in `unhydratedFields`."""

Id = Annotated[str, Meta(min_length=1, max_length=512)]
Key = Annotated[str, Meta(min_length=1, max_length=256)]
Cursor = Annotated[int, Meta(ge=0, le=limits.SAFE_INTEGER)]
Groups = Annotated[list[Id], Meta(min_length=1, max_length=MAX_GROUPS)]


class _Command(Shape, tag_field="action", forbid_unknown_fields=True):
    pass


class Bootstrap(_Command, tag="bootstrap"):
    type: Literal["full", "partial"]
    projects: Groups
    lazy: bool = True


class ModelKey(Shape, forbid_unknown_fields=True):
    model_name: Id
    model_id: Id


class Batch(_Command, tag="batch"):
    projects: Groups
    models: Annotated[list[ModelKey], Meta(min_length=1, max_length=100)]
    all_projects: bool = False


class Subscribe(_Command, tag="subscribe"):
    projects: Groups
    store_id: Id
    last_sync_id: Cursor
    last_hash: str | None = None
    all_projects: bool = False
    """Follow every group, present and future, however many there are."""
    wait_ms: Annotated[int, Meta(ge=0, le=limits.WAIT_MS)] = limits.WAIT_MS
    limit: Annotated[int, Meta(ge=1, le=250)] = 100


class Operation(Shape, forbid_unknown_fields=True):
    name: str
    arguments: Json


Operations = Annotated[
    list[Operation], Meta(min_length=1, max_length=limits.TRANSACTION_OPERATIONS)
]


class Transaction(_Command, tag="transaction"):
    idempotency_key: Key
    operations: Operations
    expected_store_id: Id | None = None


class Transactions(_Command, tag="transactions"):
    """A backlog in one round trip. Each stands alone, and the first refusal ends the run."""

    transactions: Annotated[list[Transaction], Meta(min_length=1, max_length=100)]


Command = Bootstrap | Batch | Subscribe | Transaction | Transactions


class Envelope(Shape, forbid_unknown_fields=True):
    op: Literal["tracker_sync"]
    schema_version: Literal[1]
    command: Command


class Metadata(Shape, kw_only=True, tag_field="kind", tag="metadata"):
    """The last line of a bootstrap. Without it, the stream was cut."""

    schema_version: int = always(SCHEMA_VERSION)
    type: Literal["full", "partial"]
    store_id: str
    last_sync_id: int
    last_hash: str
    sync_groups: list[str]
    model_count: int


class WireCommit(Shape, kw_only=True):
    sync_id: int
    at: str
    actor: Actor
    tool: str
    idempotency_key: str | None = None
    refused: bool = False
    """A refusal has no deltas. Nor has a write to groups that the client does not follow."""
    deltas: list[Delta]
    hash: str


class _Reply(Shape, tag_field="outcome"):
    pass


class Deltas(_Reply, tag="deltas"):
    store_id: str
    last_sync_id: int
    commits: list[WireCommit]
    has_more: bool


class Rebootstrap(_Reply, tag="rebootstrap"):
    store_id: str
    last_sync_id: int
    projects: list[str]
    reason: Literal["store_changed", "cursor_gap", "history_changed"]


class Models(_Reply, tag="batch"):
    store_id: str
    last_sync_id: int
    models: list[ModelLine]


class Applied(_Reply, tag="applied"):
    result: Any
    sync_id: int


class Progress(_Reply, tag="progress"):
    sync_ids: list[int]
    """One for each transaction that applied, counting from the first."""
    refusal: Json | None = None
    """Why the next one did not. Those after it were not tried."""


Page = Deltas | Rebootstrap
