"""Deletes the evidence bytes that nothing names, such as those of a refused push."""

from collections.abc import Iterator
from pathlib import Path

from store.backup.archive import Export
from store.backup.contents import RecordSection, Stored
from store.backup.replace import CUTOVERS
from store.backup.restore import BACKUPS
from store.db.database import Database
from store.db.tables import table_of
from store.evidence.blobs import Blob
from store.home import Home
from store.model.refusals import Refusal
from store.model.workflow import Evidence


def prune_evidence(home: Home, db: Database, *, dry_run: bool = False) -> list[Blob]:
    """What was deleted, or would be. Under the write lock no record and no backup can appear."""
    store = Stored.at(home, db)
    with db.writing():
        if store.head.mirror:
            raise Refusal(
                "a copy of Linear keeps each file for its next import; prune it after the cutover",
                "mirror_read_only",
            )
        wanted = set(store.recorded_hashes())
        for backup in _backups(home.folder):
            wanted.update(_named_in(backup))
        return store.blobs.sweep(wanted, dry_run=dry_run)


def _backups(folder: Path) -> Iterator[Path]:
    """They hold no bytes of their own, and count on those in the store."""
    for pattern in (f"{BACKUPS}/*.zip", f"{BACKUPS}/*.db", f"{CUTOVERS}/*/*.zip"):
        yield from folder.glob(pattern)


def _named_in(backup: Path) -> set[str]:
    section = RecordSection(table_of(Evidence))
    try:
        with Export(backup) as export:
            return {placed.record.sha256 for placed in section.read(export.lines(section))}
    except Refusal, ValueError:
        raise Refusal(
            f"cannot tell which evidence the backup {backup} needs, so nothing was deleted; "
            "if you no longer want it, move it out of the home"
        ) from None
