"""Who is calling. The host works this out and passes it beside a call, never in its arguments."""

from typing import Literal

import msgspec

from store.model.ids import sha256
from store.model.refusals import BadInput
from store.model.shape import Shape

ActorType = Literal["human", "agent-worker", "app", "external"]
Role = Literal["owner", "device", "viewer", "lead", "worker", "external"]

_UNNAMED = "unnamed:"


class Principal(Shape):
    type: ActorType
    id: str
    name: str | None = None


class Actor(Shape, kw_only=True):
    type: ActorType
    id: str
    name: str | None = None
    model: str | None = None
    on_behalf_of: list[Principal]
    """Outermost first."""

    @property
    def key(self) -> str:
        return f"{self.type}:{self.id}"

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def is_human(self) -> bool:
        return self.type == "human"

    @property
    def speaks_for_owner(self) -> bool:
        """The owner, in person or through a paired device."""
        return self.type in ("human", "app")

    @property
    def directs_work(self) -> bool:
        return self.speaks_for_owner or self.key == LEAD.key

    @property
    def is_unnamed(self) -> bool:
        return self.id.startswith(_UNNAMED)


_FOR_OWNER = [Principal("human", "owner", "Owner")]
_FOR_LEAD = [*_FOR_OWNER, Principal("agent-worker", "lead", "Lead")]

OWNER = Actor(type="human", id="owner", name="Owner", on_behalf_of=[])
LEAD = Actor(type="agent-worker", id="lead", name="Lead", on_behalf_of=_FOR_OWNER)


def worker(name: str, model: str | None = None) -> Actor:
    name = name.strip()
    if name.lower() in ("owner", "lead", "me", "null") or not _is_plain(name):
        raise BadInput(
            f"{name!r} cannot name a worker; use up to 64 printable characters without a colon, "
            "other than `owner`, `lead`, `me` and `null`"
        )
    return Actor(
        type="agent-worker", id=name.lower(), name=name, model=model, on_behalf_of=_FOR_LEAD
    )


def unnamed_worker(folder: bytes) -> Actor:
    """A worker known only by where it stands, so that each worktree holds its own leases."""
    mark = sha256(folder)[:8]
    return Actor(
        type="agent-worker", id=_UNNAMED + mark, name=f"worker-{mark}", on_behalf_of=_FOR_LEAD
    )


def device(device_id: str, name: str | None = None) -> Actor:
    return Actor(type="app", id=f"device:{device_id}", name=name, on_behalf_of=_FOR_OWNER)


def external(name: str) -> Actor:
    return Actor(type="external", id=name.lower(), name=name, on_behalf_of=[])


def _is_plain(name: str) -> bool:
    return 0 < len(name) <= 64 and name.isprintable() and ":" not in name


class Caller(msgspec.Struct, frozen=True):
    actor: Actor
    role: Role
    project: str | None = None
    """The project that a worker was given: the default for its new issues and its queue."""
    confined: bool = False
    """Whether its writes must stay inside that project."""

    @classmethod
    def of(cls, actor: Actor) -> Caller:
        """The actor in its natural role."""
        if actor.key == LEAD.key:
            return cls(actor, "lead")
        return cls(actor, _NATURAL_ROLES[actor.type])

    @classmethod
    def named(cls, who: str) -> Caller:
        """`owner`, `lead` or a worker's name."""
        return cls.of({"owner": OWNER, "lead": LEAD}.get(who.strip().lower()) or worker(who))


_NATURAL_ROLES: dict[ActorType, Role] = {
    "human": "owner",
    "app": "device",
    "agent-worker": "worker",
    "external": "external",
}
