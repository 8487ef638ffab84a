"""How long work says where it has got to."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, what: str, done: int, total: int | None = None, /) -> None: ...


def silent(what: str, done: int, total: int | None = None) -> None:
    """For work that nobody watches."""
