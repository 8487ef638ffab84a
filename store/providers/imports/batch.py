"""Everything that one import brings, gathered before the write lock is taken.

Records wait in temporary files, one for each kind, so they may come in any order and any number.
Only their refs, and the relations between issues, stay in memory.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Self, TypeVar

import msgspec

from store.model.refusals import Unavailable
from store.providers.imports import mending
from store.providers.imports.incoming import Event, Incoming, Issue, Item, Note, Ref
from store.providers.imports.report import Report
from store.tools.relations import INVERSE, Relation

K = TypeVar("K", bound=Incoming | Event)

COMMIT_RECORDS = 500
COMMIT_BYTES = 1_000_000
IN_MEMORY_BYTES = 48_000_000
BUFFER_BYTES = 256_000


class Entry(msgspec.Struct, gc=False):
    """The version of a record that will be imported."""

    line: int
    updated_at: str
    is_live: bool
    relations: tuple[tuple[Relation, Ref], ...]


class Batch:
    def __init__(self, items: Iterable[Item]) -> None:
        self.report = Report()
        self.entries: dict[type, dict[Ref, Entry]] = {}
        """By kind, then by ref in lower case."""
        self._spools: dict[type, IO[bytes]] = {}
        self._lines: dict[type, int] = {}
        with ExitStack() as self._files:
            for item in items:
                if isinstance(item, Note):
                    self.report.note(*mending.storable(list(item)))
                else:
                    self._add(item)
            self._files = self._files.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def __len__(self) -> int:
        return sum(map(len, self.entries.values()))

    def chunks(self, kind: type[K]) -> Iterator[list[K]]:
        """The records of one kind, as many at a time as make a commit of modest size."""
        if kind not in self._spools:
            return
        wanted = {entry.line for entry in self.entries[kind].values()}
        decode = msgspec.json.Decoder(kind).decode
        chunk: list[K] = []
        size = self._spools[kind].seek(0)
        for number, line in enumerate(self._spools[kind]):
            if number in wanted:
                chunk.append(decode(line))
                size += len(line)
                if len(chunk) == COMMIT_RECORDS or size > COMMIT_BYTES:
                    yield chunk
                    chunk, size = [], 0
        if chunk:
            yield chunk

    def _add(self, record: Incoming | Event) -> None:
        reasons = list(mending.fit(record))
        line = _encoded(record)
        if line is None or (b"\\u0000" in line and mending.storable(record) != record):
            record = mending.storable(record)
            line = msgspec.json.encode(record)
            reasons.append("characters that cannot be stored were replaced with \ufffd")
        for reason in reasons:
            self.report.note(name_of(record), reason)
        self._enter(record, self._spool(type(record), line))

    def _spool(self, kind: type, line: bytes) -> int:
        if kind not in self._spools:
            spool = SpooledTemporaryFile(IN_MEMORY_BYTES, buffering=BUFFER_BYTES)  # noqa: SIM115
            self._spools[kind] = self._files.enter_context(spool)
            self.entries[kind], self._lines[kind] = {}, 0
        try:
            self._spools[kind].write(line + b"\n")
        except OSError as error:
            raise Unavailable(
                f"cannot write a temporary file ({error.strerror}); nothing was imported. "
                "Free some space, or set TMPDIR to a folder that has it"
            ) from error
        self._lines[kind] += 1
        return self._lines[kind] - 1

    def _enter(self, record: Incoming | Event, line: int) -> None:
        """Of two versions of a record, the later wins."""
        entries, ref = self.entries[type(record)], record.ref.lower()
        if isinstance(record, Event):
            entries[ref] = Entry(line, record.at, True, ())
            return
        entry = Entry(
            line,
            record.removed_at or record.updated_at or "",
            not record.removed_at,
            _relations(record) if isinstance(record, Issue) else (),
        )
        earlier = entries.get(ref)
        if earlier and isinstance(record, Issue):
            self.report.note(name_of(record), "listed again; the newest version counts", "issue")
        if not earlier or earlier.updated_at <= entry.updated_at:
            entries[ref] = entry


def name_of(record: Incoming | Event) -> str:
    """How a note refers to a record."""
    return getattr(record, "key", None) or getattr(record, "name", None) or record.ref


def _encoded(record: Incoming | Event) -> bytes | None:
    try:
        return msgspec.json.encode(record)
    except UnicodeEncodeError:
        return None


def _relations(issue: Issue) -> tuple[tuple[Relation, Ref], ...]:
    if not (issue.blocks or issue.blocked_by or issue.related_to):
        return ()
    return tuple((name, ref) for name in INVERSE for ref in getattr(issue, name) or ())
