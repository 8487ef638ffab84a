"""Shows pending edits at once, by running the store's own rules on the pool.

What you see = confirmed state + the outbox, in order.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from store.db import rows
from store.db.database import Database
from store.db.rows import Image
from store.db.tables import TABLE_OF_MODEL
from store.model import times
from store.model.actors import Caller
from store.model.ids import derived_id
from store.model.ledger import Head
from store.model.records import Issue, Record
from store.model.refusals import Refusal
from store.model.shape import Json
from store.model.workflow import Event
from store.tools import catalog
from store.tools.context import Tx
from syncclient.entry import PENDING, Entry
from syncclient.outbox import Outbox
from syncclient.pool import PoolState


class _Predicting(Tx):
    def __init__(self, db: Database, state: PoolState, entry: Entry) -> None:
        head, serial = Head(entry.store_id), count()
        caller = state.identity.caller if state.identity else Caller.of(entry.actor)
        # The same ids at every rebase, and a time after the store's even if this clock is slow.
        now = max(entry.at, times.shifted(state.at, milliseconds=1)) if state.at else entry.at
        super().__init__(db, head, caller, now, lambda: derived_id(entry.key, str(next(serial))))
        self._entry = entry

    def new_identifier(self, prefix: str, kind: type[Record]) -> str:
        self._entry.placeholder = self._entry.placeholder or f"NEW-{self.next_number('NEW')}"
        return self._entry.placeholder

    def append(self, *events: Event) -> None:
        last = self.db.value("SELECT max(seq) FROM events") or 0
        for seq, event in enumerate(events, start=last + 1):
            event.seq = seq
        self.add(*events)

    def wake(self, issue: Issue, news: Json) -> None:
        """Wakes are the store's business."""


def predict(db: Database, state: PoolState, entry: Entry) -> Any:
    """Apply the entry to the pool and return its result, or raise its refusal and change nothing.

    The edit is shown even where it will conflict: the store has the last word on that.
    """
    unguarded = {
        k: v for k, v in entry.arguments.items() if k not in ("ifUnchanged", "ifUpdatedAt")
    }
    tx = _Predicting(db, state, entry)
    with db.undoable():
        result = catalog.parse(entry.tool, unguarded).run(tx)
    db.execute_many(
        "INSERT OR IGNORE INTO confirmed (model, id, home, data) VALUES (?, ?, ?, ?)",
        [
            (*key, change.before and change.before.home, change.before and change.before.data)
            for key, change in tx.changes.items()
        ],
    )
    return result


def is_predicted(db: Database, record: Record) -> bool:
    """Whether the record exists only because of a pending edit."""
    query = "SELECT data IS NULL FROM confirmed WHERE model = ? AND id = ?"
    return bool(db.value(query, (record.model, record.id)))


@contextmanager
def rebasing(db: Database, state: PoolState) -> Iterator[None]:
    """Inside, the pool is as confirmed. After, it shows whichever entries are pending by then."""
    for model, record_id, home, data in list(db.execute("SELECT * FROM confirmed")):
        table = TABLE_OF_MODEL[model]
        confirmed = None if data is None else Image(home, data)
        rows.replace(db, table, rows.read(db, table, record_id), confirmed)
    db.execute("DELETE FROM confirmed")
    yield
    outbox = Outbox(db)
    for entry in outbox.entries(PENDING):
        placeholder = entry.placeholder
        with suppress(Refusal):
            predict(db, state, entry)
        if entry.placeholder != placeholder:
            outbox.save(entry)
    state.revision += 1
