"""Gives a store other contents, while any number of processes have it open.

The file is never renamed or copied over. Rows are replaced inside one write transaction, so every
other process sees the old store or the new, and loses no write that it acknowledged.
"""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from copy import copy
from pathlib import Path

from store.backup.archive import write_export
from store.backup.contents import (
    JOURNAL_TABLES,
    PASSING_TABLES,
    SECTIONS,
    Contents,
    Section,
    Stored,
    batches,
    sections_of_side,
)
from store.backup.sides import Sides, ensure_tables
from store.db import ledger, rows
from store.db.database import Database
from store.files import explaining_faults, make_private_folder
from store.journal import chains
from store.model.ids import random_id
from store.model.ledger import Head
from store.model.refusals import Unavailable

CUTOVERS = "cutover"
"""In the home: a folder for each cutover, with exports of what it and its switch-back replaced."""


def replace_store(
    target: Stored,
    source: Contents,
    *,
    keep_id: bool,
    backup: Path | None = None,
    before: Callable[[], None] = lambda: None,
    after: Callable[[Head], None] = lambda head: None,
) -> Head:
    """Make `target` hold what `source` does: another open store (`Stored`), or an `Export`.

    With `keep_id` the store takes the source's id, and otherwise a new one. `backup` receives an
    export of what is replaced, less the evidence bytes, which stay in the store. `before` and
    `after` run under the write lock: either may refuse, and `after` may change the new head.
    """
    with source.db.reading() if isinstance(source, Stored) else nullcontext():
        hashes = source.hashes()
        for sha256 in hashes:
            if not target.blobs.holds(sha256):
                target.blobs.put(source.blob(sha256))
        with target.db.writing():
            if any(target.blobs.size(sha256) is None for sha256 in hashes):
                raise Unavailable("evidence was pruned just now; nothing was changed, so try again")
            before()
            if backup:
                back_up(target, {}, backup)
            head = replace_rows(target.db, source)
            head.store_id = head.store_id if keep_id else random_id()
            ledger.write_head(target.db, head)
            after(head)
            ledger.write_head(target.db, head)
    return head


def back_up(store: Stored, sides: Sides, path: Path) -> None:
    """Call it under the write lock, so that the backup misses no write."""
    with explaining_faults(f"write {path}"):
        make_private_folder(path.parent)
    write_export(store, sides.items(), path, with_evidence=False)


def replace_rows(db: Database, source: Contents) -> Head:
    """Call it under the write lock. The new chains are proved before they are guarded."""
    db.unguard_chains()
    _refill(db, (*JOURNAL_TABLES, *PASSING_TABLES), SECTIONS, source)
    ledger.write_head(db, source.head)
    chains.prove(db)
    chains.guard(db)
    return copy(source.head)


def replace_side(side: Database, side_id: str, source: Contents) -> None:
    """Call it under the side's write lock."""
    ensure_tables(side)
    _refill(side, ("counters", "settings"), sections_of_side(side_id), source)


def _refill(
    db: Database, tables: Iterable[str], sections: Iterable[Section], source: Contents
) -> None:
    """Empty the records and these other tables, and load the sections."""
    rows.clear(db)
    for table in tables:
        db.execute(f"DELETE FROM {table}")
    for section in sections:
        for batch in batches(source.lines(section)):
            section.load(db, batch)
