"""Linear's webhooks: proving that one is Linear's, and keeping it until it has been handled."""

import hmac
import os
from typing import NamedTuple

import msgspec

from store.db import settings
from store.db.database import Database
from store.model import times
from store.model.ids import sha256
from store.model.refusals import BadInput, Unauthenticated, Unavailable
from store.model.shape import Json, Shape, canonical

SETTING = "linear_webhook"
SECRET_VARIABLE = "MUSTER_LINEAR_WEBHOOK_SECRET"
PATH = "/v1/linear/webhook"
CHANGES = "linear_changes"
"""Counts verified events and writes. Whatever was read from Linear before it rose is stale."""
TOLERANCE_SECONDS = 60
KEPT_DAYS = 30


class Endpoint(Shape):
    url: str | None = None
    secret: str | None = None


class Signer(Shape):
    id: str | None = None
    type: str | None = None
    name: str | None = None
    email: str | None = None


class Hook(Shape):
    """The signed envelope. Kinds of event that change no record come without `data`."""

    type: str = ""
    action: str = ""
    organization_id: str | None = None
    created_at: str | None = None
    url: str | None = None
    actor: Signer | None = None
    data: Json = msgspec.field(default_factory=dict)
    updated_from: Json | None = None

    def changed(self, field: str) -> bool:
        return field in (self.updated_from or {})

    def named(self, *path: str) -> str | None:
        """The text at a path in `data`, whose nested parts are all optional."""
        found: object = self.data
        for step in path:
            found = found.get(step) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None


class Kept(NamedTuple):
    seq: int
    id: str
    received_at: str
    hook: Hook

    @property
    def happened_at(self) -> str:
        try:
            return times.shifted(self.hook.created_at or self.received_at)
        except ValueError:
            return self.received_at


def endpoint(db: Database) -> Endpoint:
    saved = settings.read(db, SETTING, Endpoint, Endpoint())
    return Endpoint(saved.url, os.environ.get(SECRET_VARIABLE, "").strip() or saved.secret)


def receive(db: Database, body: bytes, signature: str, clock: times.Clock) -> bool:
    """Verify an event and store it durably. False if it has been here before."""
    with db.reading():
        secret = endpoint(db).secret
    fields, hook = _verified(body, signature, secret, clock())
    # Each attempt at a delivery has its own timestamp, and `webhookId` names the subscription.
    del fields["webhookTimestamp"]
    content, now = canonical(fields), times.now(clock)
    event_id = sha256(content)
    with db.writing():
        if db.value("SELECT 1 FROM linear_events WHERE id = ?", (event_id,)):
            return False
        db.execute(
            "INSERT INTO linear_events (seq, id, received_at, subject_id, body) "
            "VALUES (?, ?, ?, ?, ?)",
            (last_seq(db) + 1, event_id, now, hook.named("id"), content.decode()),
        )
        count_change(db)
        _prune(db, times.shifted(now, days=-KEPT_DAYS))
    return True


def count_change(db: Database) -> None:
    settings.write(db, CHANGES, settings.read(db, CHANGES, int, 0) + 1)


def last_seq(db: Database) -> int:
    return int(db.value("SELECT max(seq) FROM linear_events") or 0)


def kept(db: Database, where: str, *params: object) -> list[Kept]:
    found = db.execute(
        f"SELECT seq, id, received_at, body FROM linear_events WHERE {where}", params
    )
    return [Kept(seq, id, at, msgspec.json.decode(body, type=Hook)) for seq, id, at, body in found]


def latest_about(db: Database, record_id: str | None) -> Hook | None:
    """The newest signed word on a record, whatever order the events came in."""
    recent = kept(db, "subject_id = ? ORDER BY seq DESC LIMIT 10", record_id)
    hooks = (each.hook for each in recent)
    return max(hooks, key=lambda hook: hook.named("updatedAt") or "", default=None)


def _verified(body: bytes, signature: str, secret: str | None, now: float) -> tuple[Json, Hook]:
    if not secret:
        raise Unavailable(
            f"no signing secret is set; run `muster linear webhook URL`, or set {SECRET_VARIABLE}",
            "webhook_not_configured",
        )
    expected = hmac.new(secret.encode(), body, "sha256").hexdigest()
    if not hmac.compare_digest(expected.encode(), signature.encode()):
        raise Unauthenticated(
            "Linear-Signature does not match the body; check that Muster has this webhook's "
            "signing secret",
            "bad_signature",
        )
    try:
        # PostgreSQL keeps no NUL, and refusing would lose the event.
        fields = _without_nul(msgspec.json.decode(body, type=Json))
        hook = msgspec.convert(fields, Hook)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"the body is not a Linear event: {str(error)[:200]}") from None
    sent = fields.get("webhookTimestamp")
    if not isinstance(sent, int | float) or abs(sent - now * 1000) > TOLERANCE_SECONDS * 1000:
        raise Unauthenticated(
            f"webhookTimestamp is not within {TOLERANCE_SECONDS} seconds of now; if this is "
            "no replay, check this machine's clock",
            "stale_webhook",
        )
    return fields, hook


def _without_nul(fields: Json) -> Json:
    def clean(value: object) -> object:
        if isinstance(value, dict):
            return _without_nul(value)
        if isinstance(value, list):
            return list(map(clean, value))
        return value.replace("\0", "") if isinstance(value, str) else value

    return {name: clean(value) for name, value in fields.items()}


def _prune(db: Database, before: str) -> None:
    """Forget old events, but none that a chat has yet to confirm."""
    old = "received_at < ? AND delivery IS NOT NULL AND marks_at IS NULL"
    if db.value(f"SELECT 1 FROM linear_events WHERE {old} LIMIT 1", (before,)):
        events = f"FROM linear_events WHERE {old}"
        db.execute(
            f"DELETE FROM linear_read_marks WHERE event_id IN (SELECT id {events})", (before,)
        )
        db.execute(f"DELETE {events}", (before,))
