"""Immutable bytes, named by their SHA-256. They are streamed in and out, never held whole."""

import fcntl
import hashlib
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from store.db.database import Database
from store.files import Draft, chunks_of, explaining_faults, make_private_folder
from store.model.refusals import BadInput, Damaged, Refusal
from store.model.workflow import EVIDENCE_URL
lazy from store.evidence.table_blobs import TableBlobs

SHA256_PATTERN = r"^[0-9a-f]{64}\Z"
MAX_BYTES = 16 * 1024**3
GRACE_SECONDS = 24 * 3600
"""Bytes come before their record, so for this long they count as on their way in."""


class Blob(NamedTuple):
    sha256: str
    size: int

    @property
    def url(self) -> str:
        return EVIDENCE_URL + self.sha256


def measure(chunks: Iterable[bytes]) -> Blob:
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
    return Blob(digest.hexdigest(), size)


class Intake(Draft):
    """Bytes on their way in, hashed as they come."""

    def __init__(self, folder: Path, expected: Blob | None = None) -> None:
        with explaining_faults(f"store evidence in {folder}"):
            make_private_folder(folder)
            super().__init__(folder)
        self._expected = expected
        self._digest = hashlib.sha256()
        self._size = 0

    def write(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._expected and self._size > self._expected.size:
            raise _mismatch("size", self._expected.size, "more")
        if self._size > MAX_BYTES:
            raise BadInput(f"one piece of evidence holds up to {MAX_BYTES >> 30} GiB; split it")
        self._digest.update(chunk)
        with explaining_faults(f"store evidence in {self.path.parent}"):
            self.file.write(chunk)

    def finish(self) -> Blob:
        """What came, if it is what was announced."""
        blob = Blob(self._digest.hexdigest(), self._size)
        if self._expected and blob.size != self._expected.size:
            raise _mismatch("size", self._expected.size, blob.size)
        if self._expected and blob.sha256 != self._expected.sha256:
            raise _mismatch("sha256", self._expected.sha256, blob.sha256)
        return blob


def _mismatch(what: str, announced: object, found: object) -> Refusal:
    return Refusal(
        f"the {what} was given as {announced}, but the bytes have {found}; nothing was stored",
        f"{what}_mismatch",
    )


def verified(chunks: Iterable[bytes], sha256: str) -> Iterator[bytes]:
    """The same chunks, but the last is held back unless all of them match the hash."""
    digest, held = hashlib.sha256(), b""
    for chunk in chunks:
        if held:
            yield held
        digest.update(held := chunk)
    if digest.hexdigest() != sha256:
        raise lost(sha256, "no longer match their hash")
    yield held


class Blobs(ABC):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, chunks: Iterable[bytes], expected: Blob | None = None) -> Blob:
        """Store the bytes durably. Storing them again mends a damaged copy."""
        with Intake(self.folder, expected) as intake:
            for chunk in chunks:
                intake.write(chunk)
            return self.keep(intake)

    def read(self, sha256: str) -> Iterator[bytes]:
        """All of a blob, checked against its hash."""
        return verified(self.read_from(sha256, 0), sha256)

    def holds(self, sha256: str) -> bool:
        """Whether the bytes are here, and whole."""
        try:
            for _ in self.read(sha256):
                pass
        except Damaged:
            return False
        return True

    def read_range(self, sha256: str, start: int, length: int) -> Iterator[bytes]:
        for chunk in self.read_from(sha256, start):
            yield chunk[:length]
            length -= len(chunk)
            if length <= 0:
                return

    @abstractmethod
    def keep(self, intake: Intake) -> Blob:
        """Store what has been written to the intake."""

    @abstractmethod
    def size(self, sha256: str) -> int | None:
        """None if there is no such blob."""

    @abstractmethod
    def read_from(self, sha256: str, start: int) -> Iterator[bytes]: ...

    @abstractmethod
    def every(self) -> Iterator[Blob]: ...

    @abstractmethod
    def sweep(self, wanted: Container[str], *, dry_run: bool) -> list[Blob]:
        """Under the store's write lock, delete all but the wanted and those on their way in."""


class FolderBlobs(Blobs):
    """One file a blob, at `ab/abcdef…`."""

    def keep(self, intake: Intake) -> Blob:
        blob = intake.finish()
        path = self._path(blob.sha256)
        with explaining_faults(f"store evidence in {self.folder}"):
            make_private_folder(path.parent)
            intake.seal()
            with self._locked(fcntl.LOCK_SH):
                intake.publish(path)
        return blob

    def size(self, sha256: str) -> int | None:
        path = self._path(sha256)
        with explaining_faults(f"read {path}"):
            return path.stat().st_size if path.is_file() else None

    def read_from(self, sha256: str, start: int) -> Iterator[bytes]:
        if self.size(sha256) is None:
            raise lost(sha256, "are missing")
        path = self._path(sha256)
        with explaining_faults(f"read {path}"), path.open("rb") as file:
            file.seek(start)
            yield from chunks_of(file)

    def every(self) -> Iterator[Blob]:
        for path in self.folder.glob("??/*"):
            if re.match(SHA256_PATTERN, path.name):
                yield Blob(path.name, path.stat().st_size)

    def sweep(self, wanted: Container[str], *, dry_run: bool) -> list[Blob]:
        if not self.folder.is_dir():
            return []
        swept, settled = [], time.time() - GRACE_SECONDS
        with explaining_faults(f"prune {self.folder}"), self._locked(fcntl.LOCK_EX):
            for blob in sorted(self.every()):
                path = self._path(blob.sha256)
                if blob.sha256 not in wanted and path.stat().st_mtime < settled:
                    swept.append(blob)
                    if not dry_run:
                        path.unlink()
        return swept

    @contextmanager
    def _locked(self, how: int) -> Iterator[None]:
        """So that no file is stored afresh between a sweep's look at its age and its deletion."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, how)
            yield
        finally:
            os.close(descriptor)

    def _path(self, sha256: str) -> Path:
        if not re.match(SHA256_PATTERN, sha256):
            raise BadInput(f"{sha256[:80]!r} is not a SHA-256; give 64 lowercase hex digits")
        return self.folder / sha256[:2] / sha256


def lost(sha256: str, how: str) -> Damaged:
    return Damaged(
        f"the bytes of evidence {sha256} {how}; push the file again, or restore an export",
        "evidence_damaged",
    )


def blobs_of(db: Database, home_folder: Path) -> Blobs:
    """A database server's blobs are in the database. An embedded store's are beside it."""
    folder = home_folder / "evidence"
    if db.dialect == "sqlite":
        return FolderBlobs(folder)
    return TableBlobs(folder, db)
