"""Turning a scratch store's mirror on and off, and saying how it stands."""

from pathlib import Path

from store.journal.tracker import Tracker
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.providers.linear import jobs, scratch, webhooks
from store.providers.linear.jobs import Mirror


def enable(live: Tracker, folder: Path, name: str, project_id: str | None = None) -> Json:
    """Events since the import are applied too, for as long as they are kept."""
    home = scratch.existing(folder, name)
    with home.open_tracker() as tracker, tracker.db.reading():
        copy = scratch.require_copy(tracker.db, name)
    scratch.require_unspent(copy, name)
    if project_id and project_id.lower() != copy.project_id:
        raise Refusal(f"`{name}` is a copy of {copy.project} ({copy.project_id}), not that project")
    with live.db.writing():
        jobs.save_mirror(live.db, home.folder.name, Mirror(True, copy.cursor))
    return status(live, folder, name)


def disable(live: Tracker, folder: Path, name: str) -> Json:
    home = scratch.existing(folder, name)
    with live.db.writing():
        jobs.save_mirror(live.db, home.folder.name, Mirror(False))
    return status(live, folder, name)


def status(live: Tracker, folder: Path, name: str) -> Json:
    home = scratch.existing(folder, name)
    with home.open_tracker() as tracker, tracker.db.reading():
        copy = scratch.require_copy(tracker.db, name)
    with live.db.reading():
        mirror = jobs.mirrors(live.db).get(home.folder.name, Mirror())
        behind = live.db.value("SELECT count(*) FROM linear_events WHERE seq > ?", (copy.cursor,))
        has_secret = bool(webhooks.endpoint(live.db).secret)
    return as_json(copy) | {
        "scratch": home.folder.name,
        "enabled": mirror.enabled,
        "behind": behind,
        "retryAt": mirror.retry_at,
        "waitingFor": mirror.waiting_for,
        "hasSecret": has_secret,
    }
