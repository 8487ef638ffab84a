"""Export and restore, as the commands run them: checked first, and never half done."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from store.backup import sides
from store.backup.archive import Export, Manifest, write_export
from store.backup.contents import HOST_TABLES, Stored, cause_of
from store.backup.replace import back_up, replace_rows, replace_side, replace_store
from store.backup.sides import Sides
from store.db.database import Database
from store.db.sqlite import Sqlite
from store.evidence.blobs import measure
from store.files import explaining_faults, make_private_folder
from store.home import Home
from store.journal import chains
from store.journal.tracker import Tracker
from store.model import limits, times
from store.model.refusals import Damaged, Refusal, Unavailable

BACKUPS = "backups"

_NEEDED_TABLES = ("teams", "issue_statuses", "project_statuses")
_SHARED_LOCK = (510, 0x4000_0002)
"""The length and start of the bytes that each SQLite connection locks while it is open."""


class Restored(NamedTuple):
    store_id: str
    backup: Path | None
    """An export of what was replaced, or the file itself if it could not be read."""


def export_store(home: Home, tracker: Tracker, path: Path) -> Manifest:
    """One state of the store, while others go on writing. Its chains are proved on the way."""
    _require_replaceable(home, path)
    with tracker.db.reading():
        chains.prove(tracker.db)
        return write_export(Stored.at(home, tracker.db), sides.with_work(home.folder), path)


def _require_replaceable(home: Home, path: Path) -> None:
    if path.parent == home.folder.resolve() and ".db" in path.name:
        raise Refusal(f"{path} is a name that Muster itself uses; choose another")
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return
    try:
        if path.is_file():
            with Export(path):
                return
    except Refusal:
        pass
    raise Refusal(f"{path} exists and is not an earlier export; name a new file")


def verify(export: Export, scratch: Path) -> None:
    """Rehearse the restore on a throwaway store. Whatever would go wrong, goes wrong there."""
    with explaining_faults(f"use {scratch}"):
        make_private_folder(scratch)
        if (free := shutil.disk_usage(scratch).free) < export.unpacked_size:
            raise Unavailable(
                f"{export.path} unpacks to {export.unpacked_size:,} bytes, and {scratch} has "
                f"{free:,} free; make room first"
            )
        folder = tempfile.TemporaryDirectory(dir=scratch, prefix=".verifying-")
    with folder, Tracker(Sqlite(Path(folder.name, "rehearsal.db"))) as rehearsal:
        db = rehearsal.db
        db.name = "its store"
        for sha256 in export.hashes():
            measure(export.blob(sha256))
        db.execute("PRAGMA synchronous = OFF")
        try:
            with db.writing():
                replace_rows(db, export)
                _require_usable(db, export)
            with sides.locked(Path(folder.name), export.manifest.sides) as throwaways:
                for side_id, side in throwaways.items():
                    replace_side(side, side_id, export)
        except Damaged as damage:
            raise export.fault(cause_of(damage)) from None
        except (ValueError, OverflowError, RecursionError) as error:
            raise export.fault(f"a line cannot be read ({str(error)[:200]})") from None


def _require_usable(db: Database, export: Export) -> None:
    for table in _NEEDED_TABLES:
        if not db.value(f"SELECT 1 FROM {table}"):
            raise export.fault(f"it has no {table.replace('_', ' ')}")
    if db.value("SELECT 1 FROM counters WHERE value NOT BETWEEN 0 AND ?", (limits.SAFE_INTEGER,)):
        raise export.fault("a counter is out of range")
    times.shifted(export.head.at, days=1)  # Every later write is dated from it.


def is_empty(home: Home) -> bool:
    """Whether a restore would replace nothing."""
    try:
        if dict(sides.with_work(home.folder)):
            return False
        if not home.database_url and not home.store.exists():
            return True
        with home.open_tracker() as tracker:
            return tracker.head().sync_id == 0
    except Damaged:
        return False


def restore_store(home: Home, export: Export, *, only_if_empty: bool = False) -> Restored:
    """Replace the home's store with a verified export, under a new id, so clients start over."""
    with sides.locked(home.folder, export.manifest.sides) as held:
        in_use = {side_id: side for side_id, side in held.items() if sides.holds_work(side)}
        restored = _replace_even_if_wrecked(home, export, in_use, only_if_empty)
        # A wreck leaves no export behind, so side storage that holds work stays as it is.
        is_wreck = restored.backup and restored.backup.suffix == ".db"
        for side_id in held.keys() - (in_use if is_wreck else ()):
            replace_side(held[side_id], side_id, export)
    return restored


def _replace_even_if_wrecked(
    home: Home, export: Export, in_use: Sides, only_if_empty: bool
) -> Restored:
    moment = times.now().replace(":", "").replace("-", "")
    backup = home.folder / BACKUPS / f"before-{moment}.zip"
    try:
        return _replace(home, export, in_use, backup, only_if_empty)
    except Damaged:
        if home.database_url or only_if_empty:
            raise
    wreck = backup.with_name(f"damaged-{moment}.db")
    _set_aside(home, wreck)
    restored = _replace(home, export, {}, backup, only_if_empty=False)
    with suppress(Unavailable), closing(Sqlite(wreck)) as old, closing(Sqlite(home.store)) as new:
        _salvage_host_tables(old, new)
    return Restored(restored.store_id, wreck)


def _replace(
    home: Home, export: Export, in_use: Sides, backup: Path, only_if_empty: bool
) -> Restored:
    with _opened_even_if_broken(home) as db:
        target = Stored.at(home, db)

        def keep_what_is_there() -> None:
            if target.is_empty() and not in_use:
                return
            if only_if_empty:
                raise Refusal("someone has just written to this store; run the restore again")
            back_up(target, in_use, backup)

        head = replace_store(target, export, keep_id=False, before=keep_what_is_there)
    return Restored(head.store_id, backup if backup.exists() else None)


@contextmanager
def _opened_even_if_broken(home: Home) -> Iterator[Database]:
    """A broken chain refuses every other opening, and a restore is its cure."""
    try:
        db = home.open_tracker().db
    except Damaged:
        db = home.open_database()
    with closing(db):
        yield db


def _set_aside(home: Home, wreck: Path) -> None:
    """Move a file that SQLite cannot read out of the way, unless a process still has it open."""
    with explaining_faults(f"move {home.store} aside"), home.store.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, *_SHARED_LOCK)
        except BlockingIOError, PermissionError:
            raise Unavailable(
                f"{home.store} is too damaged to restore into, and another process has it open; "
                "stop the service, the TUI and any agents, then restore again"
            ) from None
        make_private_folder(wreck.parent)
        for ending in ("-wal", "-shm", "-journal", ""):
            with suppress(FileNotFoundError):
                Path(f"{home.store}{ending}").rename(f"{wreck}{ending}")


def _salvage_host_tables(old: Database, new: Database) -> None:
    """All or none: tokens without the setting that shuts workers out would let them back in."""
    with old.reading(), new.writing():
        for table in HOST_TABLES:
            for row in old.execute(f"SELECT * FROM {table}"):
                new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
