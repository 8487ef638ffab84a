"""A listing fixed at its first page, so that later pages cannot mix states."""

from collections.abc import Callable, Iterable

import msgspec

from store.model import times
from store.model.refusals import Refusal
from store.model.shape import Json, encode
from store.tools.context import Tx
from store.tools.paging import Paged

MOST_SNAPSHOTS = 16
MOST_BYTES = 32 * 1024 * 1024
IDLE_MINUTES = 5


def page(tx: Tx, tool: Paged, listing: Callable[[], Iterable[Json]]) -> Json:
    snapshot_id, place = tool.position(tuple[str, int]) or (_take(tx, listing()), -1)
    sync_id = tx.db.value(
        "UPDATE snapshots SET used_at = ? WHERE id = ? AND store_id = ? AND used_at > ? "
        "RETURNING sync_id",
        (tx.now, snapshot_id, tx.head.store_id, _idle_since(tx)),
    )
    if sync_id is None:
        raise Refusal("this snapshot has expired; list again without a cursor")
    rows = tx.db.execute(
        "SELECT place, data FROM snapshot_rows WHERE id = ? AND place > ? ORDER BY place LIMIT ?",
        (snapshot_id, place, tool.limit + 1),
    )
    found = tool.page(
        "issues", list(rows), lambda row: (snapshot_id, row[0]), lambda r: msgspec.json.decode(r[1])
    )
    return found | {"syncId": sync_id, "storeId": tx.head.store_id}


def _take(tx: Tx, listing: Iterable[Json]) -> str:
    snapshot_id, size, rows = tx.new_id(), 0, []
    for place, view in enumerate(listing):
        rows.append((snapshot_id, place, encode(view)))
        size += len(rows[-1][2])
        if size > MOST_BYTES:
            raise Refusal(
                f"a snapshot holds at most {MOST_BYTES >> 20} MiB; "
                "narrow the filters, ask for fewer `fields`, or page without `snapshot`"
            )
    _make_room(tx, size)
    tx.db.execute(
        "INSERT INTO snapshots (id, store_id, sync_id, size, used_at) VALUES (?, ?, ?, ?, ?)",
        (snapshot_id, tx.head.store_id, tx.head.sync_id, size, tx.now),
    )
    tx.db.execute_many("INSERT INTO snapshot_rows (id, place, data) VALUES (?, ?, ?)", rows)
    return snapshot_id


def _make_room(tx: Tx, needed: int) -> None:
    held = list(tx.db.execute("SELECT id, size, used_at FROM snapshots ORDER BY used_at DESC"))
    for count, (snapshot_id, size, used_at) in enumerate(held, start=2):
        needed += size
        if count > MOST_SNAPSHOTS or needed > MOST_BYTES or used_at <= _idle_since(tx):
            tx.db.execute("DELETE FROM snapshot_rows WHERE id = ?", (snapshot_id,))
            tx.db.execute("DELETE FROM snapshots WHERE id = ?", (snapshot_id,))


def _idle_since(tx: Tx) -> str:
    return times.shifted(tx.now, minutes=-IDLE_MINUTES)
