"""All that the screens know of the world: the pool, its link to the store, and the undo stack."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from store.home import Home
from store.model import times
from store.model.refusals import Refusal
from store.model.shape import Json
from store.tools.context import Tx
from syncclient.connection import Endpoint
from syncclient.entry import Entry
from syncclient.link import Link
from syncclient.replica import Edit, Replica

Call = Edit | tuple[str, Json]


class Workspace:
    def __init__(
        self,
        home: Home,
        endpoint: Callable[[], Endpoint],
        clock: times.Clock = times.system_clock,
        *,
        pool: Path | None = None,
        name: str = "",
    ) -> None:
        """`name` is shown at the top, where this is not the user's usual store."""
        self.home, self.name = home, name
        self.replica = Replica(pool or home.client, clock)
        self.notes = self.replica.notes
        self.on_change: Callable[[], object] = lambda: None
        """Called on the link's thread."""
        self.link = Link(pool or home.client, endpoint, self._changed, clock)
        self._done: list[tuple[str, list[Entry]]] = []
        self._spare_readers: list[Replica] = []
        self._tx: Tx | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Refusal):  # An answer given just before quitting must not wait for next time.
            self.replica.end_delays()
        self.link.close()
        for replica in (self.replica, *self._spare_readers):
            replica.close()

    def _changed(self) -> None:
        self.on_change()

    @contextmanager
    def reading(self) -> Iterator[Tx]:
        """One state of the pool, on the interface's thread. It may nest."""
        if self._tx:
            yield self._tx
            return
        with self.replica.reading() as self._tx:
            try:
                yield self._tx
            finally:
                self._tx = None

    def read_aside[T](self, read: Callable[[Tx], T]) -> T:
        """Read the pool from any other thread."""
        try:
            replica = self._spare_readers.pop()
        except IndexError:
            replica = Replica(self.replica.path, self.replica.clock)
            replica.db.execute("PRAGMA cache_size = -1000")  # A scan gains nothing from more.
        try:
            with replica.reading() as tx:
                return read(tx)
        finally:
            self._spare_readers.append(replica)

    def recall[T](self, name: str, kind: type[T], default: T) -> T:
        """A draft or a preference."""
        kept: Any = self.notes.get(name)
        return default if kept is None else msgspec.convert(kept, kind)

    def edit(self, said: str, calls: Iterable[Call], delay: float = 0) -> list[Entry]:
        """The caller nudges the link. Within `delay` seconds, undoing it leaves no trace."""
        if self.home.is_scratch:
            raise Refusal("this is a read-only copy of a Linear project; make the change in Linear")
        entries = self.replica.edit_all(calls, delay)
        self._done.append((said, entries))
        return entries

    def undo(self) -> str:
        """Take back the last edit with a new one, and say which it was."""
        if not self._done:
            raise Refusal("there is nothing to undo")
        said, entries = self._done.pop()
        try:
            if entries[0].not_before:
                self._take_back(entries)
            else:
                self.replica.undo(entries)
        except Refusal as refusal:
            raise Refusal(f"“{said}” cannot be undone: {refusal.detail}") from None
        self.link.nudge()
        return said

    def _take_back(self, entries: list[Entry]) -> None:
        if any(self.replica.entry(entry.seq).state != "queued" for entry in entries):
            raise Refusal("it has been sent")
        self.replica.discard(*(entry.seq for entry in entries))
