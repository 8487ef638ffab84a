"""Everything that one import brings, gathered before the write lock is taken.

Records wait in temporary files, one for each kind, so they may come in any order and any number.
Only their refs, and the relations between issues, stay in memory.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import batched
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

import msgspec

from store.model.refusals import Unavailable
from store.providers.imports import mending
from store.providers.imports.incoming import Event, Incoming, Issue, Item, Note, Ref
from store.providers.imports.report import Report
from store.tools.relations import INVERSE, Relation

HANDFUL = 50
"""Records taken from a source at a time, to be mended and encoded together."""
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
        self._lines = Counter[type]()
        with ExitStack() as self._files:
            for handful in batched(items, HANDFUL):
                self._take(handful)
            self._files = self._files.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def __len__(self) -> int:
        return sum(map(len, self.entries.values()))

    def chunks[K: Incoming | Event](self, kind: type[K]) -> Iterator[list[K]]:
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

    def _take(self, items: Iterable[Item]) -> None:
        by_kind = defaultdict[type, list[Any]](list)
        for item in items:
            by_kind[type(item)].append(item)
        for note in by_kind.pop(Note, ()):
            self.report.note(*mending.storable(list(note)))
        for kind, records in by_kind.items():
            self._spool(kind, mending.as_lines(records, self._mended))
            self._enter(kind, records)

    def _mended(self, record: Incoming | Event, reason: str) -> None:
        self.report.note(name_of(record), reason)

    def _spool(self, kind: type, lines: bytes) -> None:
        if kind not in self._spools:
            spool = SpooledTemporaryFile(IN_MEMORY_BYTES, buffering=BUFFER_BYTES)  # noqa: SIM115
            self._spools[kind] = self._files.enter_context(spool)
        try:
            self._spools[kind].write(lines)
        except OSError as error:
            raise Unavailable(
                f"cannot write a temporary file ({error.strerror}); nothing was imported. "
                "Free some space, or set TMPDIR to a folder that has it"
            ) from error

    def _enter(self, kind: type, records: list[Any]) -> None:
        """Of two versions of a record, the later wins."""
        entries = self.entries.setdefault(kind, {})
        for line, record in enumerate(records, self._lines[kind]):
            if kind is Event:
                entries[record.ref.lower()] = Entry(line, record.at, True, ())
                continue
            entry = Entry(
                line,
                record.removed_at or record.updated_at or "",
                not record.removed_at,
                _relations(record) if kind is Issue else (),
            )
            earlier = entries.setdefault(record.ref.lower(), entry)
            if earlier is entry:
                continue
            if kind is Issue:
                reason = "listed again; the newest version counts"
                self.report.note(name_of(record), reason, "issue")
            if earlier.updated_at <= entry.updated_at:
                entries[record.ref.lower()] = entry
        self._lines[kind] += len(records)


def name_of(record: Incoming | Event) -> str:
    """How a note refers to a record."""
    return getattr(record, "key", None) or getattr(record, "name", None) or record.ref


def _relations(issue: Issue) -> tuple[tuple[Relation, Ref], ...]:
    if not (issue.blocks or issue.blocked_by or issue.related_to):
        return ()
    return tuple((name, ref) for name in INVERSE for ref in getattr(issue, name) or ())
