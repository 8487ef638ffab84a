"""A service's evidence. It is a `Shelf`, as a local store's is."""

from collections.abc import Iterator
from pathlib import Path

import httpx
import msgspec

from store.evidence.blobs import measure, verified
from store.evidence.reading import PREVIEW_BYTES
from store.evidence.records import About
from store.evidence.uploads import ROUTES, Upload, UploadReceipt
from store.files import read_file
from store.model.ids import random_id, sha256
from store.model.shape import Json, Shape
from store.model.workflow import Evidence
from syncclient.transport import Transport

SLOWEST_BYTES_PER_SECOND = 5_000_000
"""The service checks and stores a blob before it answers, so a large one is given longer."""


class _Found(Shape):
    record: Evidence


class RemoteShelf:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def push(self, file: Path, about: About, key: str | None = None) -> Evidence:
        blob = measure(read_file(file))
        upload = Upload(
            # An upload's key goes into an address, so it has fewer letters than a tool's.
            idempotency_key=sha256(key.encode(errors="replace")) if key else random_id(),
            **blob._asdict(),
            **msgspec.structs.asdict(about),
        )
        patience = blob.size / SLOWEST_BYTES_PER_SECOND
        receipt: UploadReceipt = self.transport.request(
            "POST", f"{ROUTES}/uploads", upload, UploadReceipt, wait_ms=int(patience * 1000)
        )
        if receipt.record is None:
            receipt = self._send(file, upload, self.transport.timeout + patience)
        if receipt.record is None:
            raise self.transport.unreachable("it took the bytes and gave no record")
        return receipt.record

    def _send(self, file: Path, upload: Upload, seconds: float) -> UploadReceipt:
        with self.transport.reaching():
            response = self.transport.http.put(
                f"{ROUTES}/uploads/{upload.idempotency_key}",
                content=read_file(file),
                timeout=httpx.Timeout(self.transport.timeout, read=seconds),
            )
        self.transport.check(response)
        return self.transport.decode(response.content, UploadReceipt)

    def find(self, reference: str) -> Evidence:
        found: _Found = self.transport.request(
            "POST", f"{ROUTES}/fetch", {"sha256": reference}, _Found
        )
        return found.record

    def read(self, sha256: str) -> Iterator[bytes]:
        with self.transport.stream("GET", f"{ROUTES}/blobs/{sha256}", accept="*/*") as response:
            yield from verified(response.iter_bytes(), sha256)

    def preview(self, reference: str, offset: int = 0, length: int = PREVIEW_BYTES) -> Json:
        part = {"sha256": reference, "offset": offset, "length": length}
        return self.transport.request("POST", f"{ROUTES}/preview", part, Json)
