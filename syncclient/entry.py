"""One edit on its way to the store.

    queued ──▶ sent ──▶ applied ──▶ retired
      │         │                      │
      │         ├──▶ refused           │ a restore lost it
      ▼         ▼                      ▼
      └───────▶ held ◀─────────────────┘

Queued, sent and applied entries are *pending*: the pool shows their effect. A sent entry may or may
not have arrived, so it is sent again under the same key until the store says which. An entry
retires only when the pool has the commit that carries its key, so an old value never flashes back.
Refused and held entries show no effect, and wait for the owner.
"""

from typing import Literal

from store.model import wire
from store.model.actors import Actor
from store.model.shape import Json, Shape, encode

State = Literal["queued", "sent", "applied", "retired", "refused", "held"]

PENDING: tuple[State, ...] = ("queued", "sent", "applied")
UNSETTLED: tuple[State, ...] = (*PENDING, "refused", "held")

ANSWERS = ("input_answer", "input_cancel")


class Entry(Shape, kw_only=True):
    seq: int = 0
    """Its place in the queue. It outlives the key, which changes when the edit is made again."""
    key: str
    state: State
    at: str
    actor: Actor
    store_id: str
    tool: str
    arguments: Json
    """Frozen: references are UUIDs, and `ifUnchanged` holds what the writer saw."""
    record_id: str | None = None
    """The record that it makes or changes."""
    issue_id: str | None = None
    subject: str = ""
    """What it is about, in words, as things stood when it was made."""
    placeholder: str | None = None
    """The key, such as NEW-1, that a new record shows until the store numbers it."""
    inverse: Json | None = None
    """The `tool` and `arguments` that would undo it."""
    not_before: str | None = None
    attempts: int = 0
    reason: str | None = None
    message: str | None = None
    conflicts: list[Json] = []  # noqa: RUF012
    """Each has `field`, `current` and `setBy`."""
    held_by: int | None = None

    @property
    def transaction(self) -> wire.Transaction:
        operation = wire.Operation(self.tool, self.arguments)
        return wire.Transaction(self.key, [operation], self.store_id)

    @property
    def answer(self) -> Json:
        return self.arguments | {"idempotencyKey": self.key, "expectedStoreId": self.store_id}

    @property
    def overwrites(self) -> set[str]:
        return {*self.arguments.get("ifUnchanged", ())} | (
            {"description"} if "patch" in self.arguments else set()
        )

    def depends_on(self, earlier: Entry) -> bool:
        """Whether it names a record that the other makes, or builds on a value that it sets."""
        if (made := earlier.arguments.get("newId")) and made in encode(self.arguments):
            return True
        return self.record_id == earlier.record_id and bool(self.overwrites & earlier.overwrites)
