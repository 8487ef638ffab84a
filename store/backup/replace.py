"""Gives a store other contents, while any number of processes have it open.

The file is never renamed or copied over. Rows are replaced inside one write transaction, so every
other process sees the old store or the new, and loses no write that it acknowledged.
"""

from collections.abc import Callable
from contextlib import nullcontext
from copy import copy
from pathlib import Path

from store.backup.archive import write_export
from store.backup.contents import (
    JOURNAL_TABLES,
    PASSING_TABLES,
    SECTIONS,
    Contents,
    Stored,
    batches,
)
from store.db import ledger, rows
from store.db.database import Database
from store.evidence.files import explaining_faults, make_private_folder
from store.journal import chains
from store.model.ids import random_id
from store.model.ledger import Head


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
        for sha256 in source.hashes():
            if not target.blobs.holds(sha256):
                target.blobs.put(source.blob(sha256))
        with target.db.writing():
            before()
            if backup:
                back_up(target, backup)
            head = replace_rows(target.db, source)
            head.store_id = head.store_id if keep_id else random_id()
            ledger.write_head(target.db, head)
            after(head)
            ledger.write_head(target.db, head)
    return head


def back_up(store: Stored, path: Path) -> None:
    """Call it under the write lock, so that the backup misses no write."""
    with explaining_faults(f"write {path}"):
        make_private_folder(path.parent)
    write_export(store, path, with_evidence=False)


def replace_rows(db: Database, source: Contents) -> Head:
    """Call it under the write lock. The new chains are proved before they are guarded."""
    db.unguard_chains()
    rows.clear(db)
    for table in (*JOURNAL_TABLES, *PASSING_TABLES):
        db.execute(f"DELETE FROM {table}")
    for section in SECTIONS:
        for batch in batches(source.lines(section)):
            section.load(db, batch)
    ledger.write_head(db, source.head)
    chains.prove(db)
    chains.guard(db)
    return copy(source.head)
