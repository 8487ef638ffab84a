"""Blobs inside a database server."""

from collections.abc import Container, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import batched
from pathlib import Path

from store.db.database import Database
from store.evidence.blobs import GRACE_SECONDS, Blob, Blobs, Intake, lost
from store.files import CHUNK_BYTES, chunks_of
from store.model import times


class TableBlobs(Blobs):
    """Chunks in a table, so that every service on one database has every blob."""

    CHUNKS_PER_COMMIT = 16
    """Other writers get the lock between commits, however large the blob."""

    def __init__(self, folder: Path, db: Database) -> None:
        super().__init__(folder)
        self.db = db

    def keep(self, intake: Intake) -> Blob:
        blob = intake.finish()
        intake.file.seek(0)
        rows = ((blob.sha256, *placed) for placed in enumerate(chunks_of(intake.file)))
        for batch in batched(rows, self.CHUNKS_PER_COMMIT):
            with self._claiming(blob):
                self.db.execute_many(
                    "INSERT INTO blob_chunks (sha256, place, data) VALUES (?, ?, ?) "
                    "ON CONFLICT (sha256, place) DO UPDATE SET data = excluded.data",
                    batch,
                )
        with self._claiming(blob):
            self.db.execute(
                "INSERT INTO blobs (sha256, size) VALUES (?, ?) ON CONFLICT (sha256) DO NOTHING",
                blob,
            )
        return blob

    def size(self, sha256: str) -> int | None:
        with self._reading():
            size: int | None = self.db.value("SELECT size FROM blobs WHERE sha256 = ?", (sha256,))
        return size

    def read_from(self, sha256: str, start: int) -> Iterator[bytes]:
        size = self.size(sha256)
        if size is None:
            raise lost(sha256, "are missing")
        query = "SELECT data FROM blob_chunks WHERE sha256 = ? AND place = ?"
        while start < size:
            place, skip = divmod(start, CHUNK_BYTES)
            with self._reading():
                chunk = self.db.value(query, (sha256, place))
            if chunk is None:
                raise lost(sha256, "are missing")
            yield bytes(chunk)[skip:]
            start += CHUNK_BYTES - skip

    def every(self) -> Iterator[Blob]:
        with self._reading():
            rows = list(self.db.execute("SELECT sha256, size FROM blobs"))
        return (Blob(*row) for row in rows)

    def sweep(self, wanted: Container[str], *, dry_run: bool) -> list[Blob]:
        claims = "SELECT key FROM uploads WHERE actor = '' AND expires_at > ?"
        arriving = {sha256 for (sha256,) in self.db.execute(claims, (times.now(),))}
        # An upload that was cut short left chunks, and no row in `blobs`.
        begun = "SELECT sha256, sum(length(data)) FROM blob_chunks GROUP BY sha256"
        sizes = dict(self.every()) | {sha256: int(n) for sha256, n in self.db.execute(begun)}
        spare = sorted(each for each in sizes if each not in wanted and each not in arriving)
        for table in () if dry_run else ("blobs", "blob_chunks"):
            self.db.execute_many(f"DELETE FROM {table} WHERE sha256 = ?", [(s,) for s in spare])
        return [Blob(sha256, sizes[sha256]) for sha256 in spare]

    @contextmanager
    def _claiming(self, blob: Blob) -> Iterator[None]:
        """A commit that lists the blob among the uploads, under no actor, for a sweep to see."""
        until = times.shifted(times.now(), seconds=GRACE_SECONDS)
        with self.db.writing():
            self.db.execute(
                "INSERT INTO uploads (actor, key, expires_at, data) VALUES ('', ?, ?, '{}') "
                "ON CONFLICT (actor, key) DO UPDATE SET expires_at = excluded.expires_at",
                (blob.sha256, until),
            )
            yield

    def _reading(self) -> AbstractContextManager[None]:
        return nullcontext() if self.db.in_transaction else self.db.reading()
