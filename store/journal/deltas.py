"""Sync deltas, worked out from the records that a transaction touched. No rule writes its own."""

from collections.abc import Iterable

import msgspec

from store.db.records import Change, groups
from store.model.ledger import Delta
from store.model.shape import Json, canonical

_NOTHING = msgspec.Raw(b"{}")


def deltas_of(changes: Iterable[Change]) -> list[Delta]:
    return [_delta(c) for c in changes if c.table.synced and c.before != c.after]


def _delta(change: Change) -> Delta:
    table, before, after = change.table, change.before, change.after
    was_in = groups(table, before.home) if before else []
    delta = Delta(
        model_name=table.kind.model,
        model_id=change.record.id,
        project_ids=groups(table, after.home) if after else was_in,
        previous_project_ids=was_in,
        action="delete" if after is None else "update" if before else "insert",
        data=_NOTHING,
    )
    if before is None and after:
        delta.data = msgspec.Raw(after.data)
    elif before and after:
        old: Json = msgspec.json.decode(before.data)
        fields: Json = msgspec.json.decode(after.data)
        delta.removed_fields = sorted(old.keys() - fields.keys())
        if not delta.is_complete:
            fields = {k: value for k, value in fields.items() if k not in old or old[k] != value}
        delta.data = msgspec.Raw(canonical(fields))
    return delta
