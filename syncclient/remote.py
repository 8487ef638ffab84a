"""What syncing needs of a service. `transport.Transport` is the real one."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeForm

from store.model import wire
from store.model.actors import Actor, Caller, Role
from store.model.shape import Shape


class Identity(Shape):
    """Who a token is, and which store stands behind it."""

    actor: Actor
    role: Role
    store_id: str
    project: str | None = None
    confined: bool = False

    @property
    def caller(self) -> Caller:
        return Caller(self.actor, self.role, self.project, self.confined)


class Remote(Protocol):
    def whoami(self) -> Identity: ...

    def call(self, tool: str, arguments: object) -> Any: ...

    def dispatch[T](self, command: wire.Command, reply: TypeForm[T]) -> T: ...

    def bootstrap(self, command: wire.Bootstrap) -> Iterator[bytes]: ...
