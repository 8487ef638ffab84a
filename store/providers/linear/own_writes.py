"""What Muster wrote to Linear. Under the owner's own key, nothing else tells it from their work.

A write is noted before it is sent, so no echo can come first. Doubt counts as an echo: a missed
wake costs less than an agent's words taken for the owner's. Call these inside a transaction.
"""

from collections.abc import Iterable

from store.db.database import Database
from store.model import times
from store.providers.linear.webhooks import TOLERANCE_SECONDS, Kept

ANYTHING = "*"
"""The subject of a write that may touch records which it does not name."""
WRITE_SECONDS = 60
KEPT_DAYS = 2
"""Longer than Linear goes on retrying a webhook."""


def note(db: Database, subject_ids: Iterable[str], now: str) -> None:
    db.execute("DELETE FROM linear_writes WHERE at < ?", (times.shifted(now, days=-KEPT_DAYS),))
    db.execute_many(
        "INSERT INTO linear_writes (subject_id, at) VALUES (?, ?)",
        [(subject_id, now) for subject_id in subject_ids],
    )


def is_echo(db: Database, event: Kept) -> bool:
    """Linear's clock may differ from this machine's by as much as a webhook may."""
    earliest = times.shifted(event.happened_at, seconds=-WRITE_SECONDS - TOLERANCE_SECONDS)
    latest = times.shifted(event.happened_at, seconds=TOLERANCE_SECONDS)
    query = "SELECT 1 FROM linear_writes WHERE at BETWEEN ? AND ? AND subject_id IN (?, ?) LIMIT 1"
    return bool(db.value(query, (earliest, latest, event.hook.named("id"), ANYTHING)))
