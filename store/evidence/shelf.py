"""Evidence as a command or a screen uses it, whether the store is here or behind a service."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from store.evidence.blobs import blobs_of
from store.evidence.reading import PREVIEW_BYTES, excerpt, record_for
from store.evidence.records import About, store_evidence
from store.files import read_file
from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.model.shape import Json
from store.model.workflow import Evidence


class Shelf(Protocol):
    def push(self, file: Path, about: About, key: str | None = None) -> Evidence: ...

    def find(self, reference: str) -> Evidence:
        """By record id, link, hash, or the start of a hash."""

    def read(self, sha256: str) -> Iterator[bytes]:
        """All the bytes, checked against the hash."""

    def preview(self, reference: str, offset: int = 0, length: int = PREVIEW_BYTES) -> Json:
        """`text` or `base64`, with `fileName`, `contentType`, `size` and `truncated`."""


class LocalShelf:
    def __init__(self, tracker: Tracker, caller: Caller, home_folder: Path) -> None:
        self.tracker = tracker
        self.caller = caller
        self.blobs = blobs_of(tracker.db, home_folder)

    def push(self, file: Path, about: About, key: str | None = None) -> Evidence:
        return store_evidence(self.tracker, self.caller, self.blobs, read_file(file), about, key)

    def find(self, reference: str) -> Evidence:
        with self.tracker.reading(self.caller) as tx:
            return record_for(tx, reference)

    def read(self, sha256: str) -> Iterator[bytes]:
        return self.blobs.read(sha256)

    def preview(self, reference: str, offset: int = 0, length: int = PREVIEW_BYTES) -> Json:
        return excerpt(self.blobs, self.find(reference), offset, length)
