"""An upload in two steps: say what is coming, then send the bytes unless the store has them."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from store.db import ledger
from store.db.database import Database
from store.evidence.blobs import MAX_BYTES, SHA256_PATTERN, Blob, Blobs, Intake
from store.evidence.records import PUSH, About, commit_record, reference_to
from store.journal.tracker import Tracker
from store.model import times
from store.model.actors import Caller
from store.model.refusals import Forbidden, Refusal, unknown
from store.model.shape import Shape, encode
from store.model.workflow import Evidence, Reference
from store.tools.tool import WRITERS

ROUTES = "/v1/evidence"
WAIT_MINUTES = 15
"""How long an announced upload waits for its first byte."""
MOST_WAITING = 1_000


class Upload(About, kw_only=True):
    idempotency_key: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{16,128}\Z")]
    sha256: Annotated[str, Meta(pattern=SHA256_PATTERN)]
    size: Annotated[int, Meta(ge=0, le=MAX_BYTES)]

    @property
    def blob(self) -> Blob:
        return Blob(self.sha256, self.size)

    @property
    def about(self) -> About:
        return About(**{name: getattr(self, name) for name in About.__struct_fields__})


class UploadReceipt(Shape, kw_only=True):
    receipt_id: str
    """The upload's key. Each actor has its own."""
    state: Literal["applied", "pending", "refused"]
    sha256: str | None = None
    size: int | None = None
    url: str | None = None
    record_id: str | None = None
    reference: Reference | None = None
    record: Evidence | None = None
    upload_url: str | None = None
    upload_expires_at: str | None = None
    refusal: str | None = None


class _Waiting(Shape):
    upload: Upload
    expires_at: str
    refusal: str | None = None


class Uploads:
    """One caller's uploads."""

    def __init__(self, tracker: Tracker, caller: Caller, blobs: Blobs) -> None:
        if caller.role not in WRITERS:
            raise Forbidden(f"the role {caller.role} cannot store evidence")
        self.tracker, self.caller, self.blobs = tracker, caller, blobs

    @property
    def db(self) -> Database:
        return self.tracker.db

    def announce(self, upload: Upload) -> UploadReceipt:
        key = upload.idempotency_key
        with self.db.reading():
            is_settled = ledger.read_receipt(self.db, self.caller.actor, key) is not None
            is_recorded = self.db.value("SELECT 1 FROM evidence WHERE sha256 = ?", (upload.sha256,))
        is_here = is_recorded and self.blobs.size(upload.sha256) == upload.size
        if is_settled or (is_here and self.blobs.holds(upload.sha256)):
            return self._commit(upload)
        now = times.now(self.tracker.clock)
        waiting = _Waiting(upload, times.shifted(now, minutes=WAIT_MINUTES))
        with self.db.writing():
            self.db.execute("DELETE FROM uploads WHERE expires_at <= ?", (now,))
            self._require_room_for(upload)
            self._save(waiting)
        return _receipt(waiting)

    def awaited(self, key: str) -> Upload | UploadReceipt:
        """What was announced under the key, or its receipt if its bytes have already come."""
        with self.db.reading():
            waiting = self._waiting(key)
        return waiting.upload if waiting else self.receipt(key)

    def complete(self, upload: Upload, intake: Intake) -> UploadReceipt:
        self.blobs.keep(intake)
        return self._commit(upload)

    def refuse(self, upload: Upload, reason: str) -> UploadReceipt:
        """Note that the wrong bytes came. The right ones may still be sent."""
        expires_at = times.shifted(times.now(self.tracker.clock), minutes=WAIT_MINUTES)
        with self.db.writing():
            self._save(waiting := _Waiting(upload, expires_at, reason))
        return _receipt(waiting)

    def receipt(self, key: str) -> UploadReceipt:
        with self.db.reading():
            journalled = ledger.read_receipt(self.db, self.caller.actor, key)
            waiting = self._waiting(key)
        if journalled and (receipt := journalled[1]).tool == PUSH:
            if receipt.state == "refused":
                return UploadReceipt(receipt_id=key, state="refused", refusal=receipt.reason)
            return _applied(key, msgspec.convert(receipt.result, Evidence))
        if waiting:
            return _receipt(waiting)
        raise unknown("upload", key[:128], hint=f"announce it with POST {ROUTES}/uploads")

    def _commit(self, upload: Upload) -> UploadReceipt:
        key = upload.idempotency_key
        record = commit_record(self.tracker, self.caller, upload.blob, upload.about, key)
        with self.db.writing():
            mine = (self.caller.actor.key, key)
            self.db.execute("DELETE FROM uploads WHERE actor = ? AND key = ?", mine)
        return _applied(key, record)

    def _require_room_for(self, upload: Upload) -> None:
        earlier = self._waiting(upload.idempotency_key)
        if earlier and earlier.upload != upload:
            raise Refusal(
                f"the key `{upload.idempotency_key}` was used for another upload; use a new key",
                "idempotency_conflict",
            )
        count = "SELECT count(*) FROM uploads WHERE actor = ?"
        if not earlier and self.db.value(count, (self.caller.actor.key,)) >= MOST_WAITING:
            raise Refusal(f"{MOST_WAITING} of your uploads await their bytes; send those first")

    def _waiting(self, key: str) -> _Waiting | None:
        data = self.db.value(
            "SELECT data FROM uploads WHERE actor = ? AND key = ? AND expires_at > ?",
            (self.caller.actor.key, key, times.now(self.tracker.clock)),
        )
        return msgspec.json.decode(data, type=_Waiting) if data else None

    def _save(self, waiting: _Waiting) -> None:
        key = waiting.upload.idempotency_key
        self.db.execute(
            "INSERT INTO uploads (actor, key, expires_at, data) VALUES (?, ?, ?, ?) ON CONFLICT "
            "(actor, key) DO UPDATE SET expires_at = excluded.expires_at, data = excluded.data",
            (self.caller.actor.key, key, waiting.expires_at, encode(waiting)),
        )


def _receipt(waiting: _Waiting) -> UploadReceipt:
    key, blob = waiting.upload.idempotency_key, waiting.upload.blob
    receipt = UploadReceipt(receipt_id=key, state="pending", url=blob.url, **blob._asdict())
    if waiting.refusal:
        receipt.state, receipt.refusal = "refused", waiting.refusal
    else:
        receipt.upload_url = f"{ROUTES}/uploads/{key}"
        receipt.upload_expires_at = waiting.expires_at
    return receipt


def _applied(key: str, record: Evidence) -> UploadReceipt:
    return UploadReceipt(
        receipt_id=key,
        state="applied",
        sha256=record.sha256,
        size=record.size,
        url=record.url,
        record_id=record.id,
        reference=reference_to(record),
        record=record,
    )
