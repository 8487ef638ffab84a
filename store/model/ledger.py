"""What a commit leaves behind besides its records."""

from typing import Any, Literal

import msgspec

from store.model.actors import Actor
from store.model.shape import Json, Shape, always

WORKSPACE = "workspace"
UNPROJECTED = "unprojected"
SHARED = ""
"""The home of records that go to every client, such as labels and statuses."""

Outcome = Literal["applied", "refused"]


class Head(msgspec.Struct):
    """The store's one mutable row: its identity and the tip of each chain."""

    store_id: str
    at: str = ""
    sync_id: int = 0
    """Also the last audit entry's seq: each commit has exactly one."""
    sync_hash: str = ""
    audit_hash: str = ""
    event_seq: int = 0
    event_hash: str = ""
    mirror: bool = False
    """A mirror of another tracker takes imports only."""


class Entity(Shape):
    type: str
    id: str
    identifier: str | None = None


class AuditEntry(Shape, kw_only=True):
    id: str
    seq: int
    at: str
    tool: str
    outcome: Outcome
    actor: Actor
    idempotency_key: str | None = None
    fields: list[str]
    entities: list[Entity]
    target: str | None = None
    reason: str | None = None
    detail: str | None = None
    prev_hash: str
    hash: str = ""


class Receipt(Shape, kw_only=True):
    idempotency_key: str
    state: Outcome
    tool: str
    at: str
    sync_id: int
    result: Any = None
    reason: str | None = None
    detail: str | None = None
    extra: Json = {}


class ModelLine(Shape, kw_only=True):
    model_name: str
    model_id: str
    project_ids: list[str]
    """Its sync groups. Empty means shared."""
    data: msgspec.Raw


class Delta(ModelLine, kw_only=True):
    """`data` is complete on an insert or a move, the changed fields on an update, else `{}`."""

    action: Literal["insert", "update", "delete"]
    previous_project_ids: list[str] = always([])
    removed_fields: list[str] = always([])

    @property
    def is_complete(self) -> bool:
        moved = self.action == "update" and self.previous_project_ids != self.project_ids
        return self.action == "insert" or moved


class Commit(Shape, kw_only=True):
    sync_id: int
    at: str
    actor: Actor
    tool: str
    idempotency_key: str | None = None
    refused: bool = False
    deltas: msgspec.Raw
    """A list of `Delta`, left encoded: proving and relaying commits need not parse it."""
    prev_hash: str
    hash: str = ""


def is_visible(its_groups: list[str], followed: set[str] | None) -> bool:
    """Whether a client that follows these groups, or with None all, holds the record."""
    return followed is None or not its_groups or not followed.isdisjoint(its_groups)
