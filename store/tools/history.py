"""Reading the journal: receipts, the audit log, and what changed since a cursor."""

from typing import Any

import msgspec
from msgspec import UNSET

from store.db import ledger
from store.model.ids import is_uuid
from store.model.ledger import UNPROJECTED, AuditEntry, Commit, Delta
from store.model.records import Project
from store.model.refusals import Refusal
from store.model.shape import Json, as_json, encode
from store.model.wire import LAZY_FIELDS
from store.tools import lookup, views
from store.tools.context import Tx
from store.tools.paging import Paged
from store.tools.tool import READERS, Count, Key, Limit, NotYet, Opt, Ref, Tool, Wait, WaitMs

PAGE_CHARS = 40_000
PAGE_COMMITS = 2_000
FIELD_CHARS = 2_000
MOST_ENTITIES = 20
MOST_CHANGES = 250
"""Of one commit. Only an import, a rollover or the move of a long thread has more."""


class GetWriteReceipt(Tool, kw_only=True):
    """Learn what came of your write with this key. `unknown` means it is safe to send again."""

    roles = READERS | {"external"}

    idempotency_key: Key

    def run(self, tx: Tx) -> Json:
        found = ledger.read_receipt(tx.db, tx.actor, self.idempotency_key)
        if found is None:
            return {"idempotencyKey": self.idempotency_key, "state": "unknown"}
        return as_json(found[1])


class ListAuditEvents(Paged, kw_only=True):
    """Read who wrote what and what was refused, newest first, for one record or all."""

    entity_id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        entity_id = self.entity_id.lower() if self.entity_id else None
        if self.entity_id and not is_uuid(self.entity_id) and ":" not in self.entity_id:
            project = tx.first(Project, "key = ?", entity_id)
            entity_id = (project or lookup.issue(tx, self.entity_id)).id
        before = self.position(int) or tx.head.sync_id + 1
        found = ledger.audit_before(tx.db, before, self.limit + 1, entity_id)
        return self.page("events", found, lambda entry: entry.seq, _audit_view)


def _audit_view(entry: AuditEntry) -> Json:
    view = as_json(entry)
    views.cut(view, "entities", "`entityId` finds the entries of any record", most=MOST_ENTITIES)
    return view


class ListChanges(Wait, kw_only=True):
    """Follow a project. Pass each reply's `syncId` as the next `since`, with its `storeId`."""

    project: Opt[Ref] = UNSET
    since: Opt[Count] = UNSET
    store_id: Opt[Ref] = UNSET
    wait_ms: WaitMs = 0
    limit: Limit = 50

    def run(self, tx: Tx) -> Any:
        group = self._group(tx)
        if self.since is not UNSET and not self.store_id:
            raise Refusal("`since` needs the `storeId` that came with it")
        head = tx.head
        cursor = head.sync_id if self.since is UNSET else self.since
        replaced = bool(self.store_id) and self.store_id != head.store_id
        if replaced or cursor > head.sync_id:
            reason = "store_changed" if replaced else "cursor_gap"
            here = {"storeId": head.store_id, "syncId": head.sync_id}
            return {"outcome": "rebootstrap", "reason": reason, **here}
        changes: list[Json] = []
        size = 0
        for commit in ledger.commits_after(tx.db, cursor, PAGE_COMMITS):
            if len(changes) == self.limit or size > PAGE_CHARS:
                break
            cursor = commit.sync_id
            if summary := _summary(commit, group):
                changes.append(summary)
                size += len(encode(summary))
        page = {"outcome": "changes", "storeId": head.store_id, "syncId": cursor}
        page |= {"hasMore": cursor < head.sync_id, "changes": changes}
        if changes or page["hasMore"]:
            return page
        return NotYet(page, msgspec.structs.replace(self, since=cursor, store_id=head.store_id))

    def _group(self, tx: Tx) -> str | None:
        """None follows every project."""
        if self.project == UNPROJECTED:
            return UNPROJECTED
        project = lookup.project_or_own(tx, self.project)
        return project.id if project else None


def _summary(commit: Commit, group: str | None) -> Json | None:
    deltas = msgspec.json.decode(commit.deltas, type=list[Delta])
    changes = [change for delta in deltas if (change := _change(delta, group))]
    if not changes:
        return None
    actor = {k: v for k, v in as_json(commit.actor).items() if k in ("type", "id", "name")}
    made = {"syncId": commit.sync_id, "at": commit.at, "tool": commit.tool, "actor": actor}
    made["changes"] = changes
    views.cut(made, "changes", "list the issues again to see the rest", most=MOST_CHANGES)
    return made


def _change(delta: Delta, group: str | None) -> Json | None:
    """Entering the group reads as an insert, and leaving it as a delete."""

    def inside(groups: list[str]) -> bool:
        return group in groups if group else bool(groups)

    was_in = delta.action != "insert" and inside(delta.previous_project_ids)
    is_in = delta.action != "delete" and inside(delta.project_ids)
    change: Json = {"model": delta.model_name, "id": delta.model_id}
    if not is_in:
        return change | {"action": "delete"} if was_in else None
    fields: Json = msgspec.json.decode(delta.data)
    lazy = LAZY_FIELDS.get(delta.model_name, ())
    omitted = [k for k, value in fields.items() if k in lazy or len(encode(value)) > FIELD_CHARS]
    change["action"] = "update" if was_in else "insert"
    change["fields"] = {name: value for name, value in fields.items() if name not in omitted}
    extras = {"removedFields": delta.removed_fields, "omitted": omitted}
    return change | {name: names for name, names in extras.items() if names}
