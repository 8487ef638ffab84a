"""Evidence for the screen: fetched off its thread, then kept on disk to be read offline."""

import asyncio
import time
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from store.evidence.blobs import FolderBlobs
from store.evidence.reading import PREVIEW_BYTES, media_type
from store.evidence.shelf import Shelf
from store.files import explaining_faults, make_private_folder, read_file, write_file
from store.model.ids import sha256
from store.model.refusals import Refusal
from store.model.workflow import Evidence, EvidenceType
lazy from app.tui.app import MusterApp
lazy from syncclient.evidence import RemoteShelf

KEEP_SECONDS = 30 * 86400
MOST_IN_MEMORY = 200
_TEXT_TYPES = ("text/", "application/json", "application/x-ndjson")


class Exhibit(NamedTuple):
    """One file of a bundle."""

    record: Evidence
    kind: EvidenceType

    @property
    def is_text(self) -> bool:
        return self.kind in ("log", "diff") or media_type(self.record).startswith(_TEXT_TYPES)

    @property
    def is_whole(self) -> bool:
        """Whether its preview holds all of it."""
        return self.record.size <= PREVIEW_BYTES

    @property
    def offset(self) -> int:
        """Where its preview starts. A log tells how things turned out at its end."""
        return 0 if self.is_whole or self.kind != "log" else self.record.size - PREVIEW_BYTES

    @property
    def name(self) -> str:
        """In the cache."""
        return sha256(f"{self.record.sha256} {self.offset}".encode())


class Previews:
    def __init__(self, app: MusterApp, on_arrival: Callable[[], object]) -> None:
        self._app, self._on_arrival = app, on_arrival
        self._link = app.workspace.link
        self._local = FolderBlobs(app.workspace.home.evidence)
        self._folder = app.workspace.home.folder / "cache" / "evidence"
        self._found: dict[str, str | Refusal | None] = {}
        self._link_state = self._link.state
        self._is_pruned = False

    def get(self, exhibit: Exhibit) -> str | Refusal | None:
        """Its text, or why there is none, or None while it is on its way."""
        self.want([exhibit])
        return self._found.get(exhibit.name)

    def want(self, exhibits: Iterable[Exhibit]) -> None:
        if self._link_state != self._link.state:
            self._link_state = self._link.state
            self._found = {k: v for k, v in self._found.items() if not isinstance(v, Refusal)}
        for exhibit in exhibits:
            if exhibit.is_text and exhibit.name not in self._found:
                if len(self._found) >= MOST_IN_MEMORY:
                    del self._found[next(iter(self._found))]
                self._found[exhibit.name] = None
                self._app.run_worker(self.bring(exhibit), group="previews")

    def download(self, record: Evidence, file_name: str) -> Path:
        """All of a file, checked against its hash. It blocks."""
        path = self._folder / f"{sha256(record.sha256.encode())[:12]}-{file_name}"
        if not path.exists():
            is_local = self._local.size(record.sha256) is not None
            self._keep(path, (self._local if is_local else self._remote()).read(record.sha256))
        return path

    async def bring(self, exhibit: Exhibit) -> None:
        try:
            data = await asyncio.to_thread(lambda: b"".join(self._excerpt(exhibit)))
            is_binary = b"\0" in data
            found = Refusal("it is not text") if is_binary else data.decode(errors="replace")
        except Refusal as refusal:
            found = refusal
        self._found[exhibit.name] = found
        self._on_arrival()

    def _excerpt(self, exhibit: Exhibit) -> Iterator[bytes]:
        digest, path = exhibit.record.sha256, self._folder / exhibit.name
        if self._local.size(digest) is not None:
            if exhibit.is_whole:
                return self._local.read(digest)
            return self._local.read_range(digest, exhibit.offset, PREVIEW_BYTES)
        if not path.exists():
            part = self._remote().preview(digest, exhibit.offset)
            self._keep(
                path, [part["text"].encode() if "text" in part else b64decode(part["base64"])]
            )
        return read_file(path)

    def _remote(self) -> Shelf:
        if self._link.state != "live":
            raise Refusal("you are offline, and it has not been fetched yet")
        return RemoteShelf(self._link.connected())

    def _keep(self, path: Path, chunks: Iterable[bytes]) -> None:
        with explaining_faults(f"keep evidence in {self._folder}"):
            make_private_folder(self._folder)
        if not self._is_pruned:
            self._is_pruned = True
            for old in self._folder.iterdir():
                with suppress(OSError):  # Another window may be pruning too.
                    if old.stat().st_mtime < time.time() - KEEP_SECONDS:
                        old.unlink()
        write_file(path, chunks)
