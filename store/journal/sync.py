"""The store's side of the sync protocol. Nothing here waits or knows a socket."""

from collections.abc import Generator, Iterator
from typing import Any

import msgspec

from store.db import ledger, rows
from store.db.database import Sql, one_of
from store.db.records import groups
from store.db.tables import TABLE_OF_MODEL, TABLES, Table
from store.journal.commit import Request
from store.journal.tracker import Tracker
from store.model import wire
from store.model.actors import Caller
from store.model.ids import is_uuid
from store.model.ledger import SHARED, UNPROJECTED, WORKSPACE, Delta, ModelLine, is_visible
from store.model.records import Project
from store.model.refusals import BadInput, Forbidden, Refusal
from store.model.shape import Json, as_json, encode
from store.tools import catalog
from store.tools.context import Tx
from store.tools.tool import READERS, Tool

CHUNK_BYTES = 256 * 1024
PAGE_BYTES = 4 * 1024 * 1024
"""A page of commits stops here, though it always holds one whole commit."""

_decode_deltas = msgspec.json.Decoder(list[Delta]).decode


def bootstrap(tracker: Tracker, caller: Caller, command: wire.Bootstrap) -> Generator[bytes]:
    """NDJSON in chunks of whole lines, all from one state. It holds the tracker until it ends."""
    admit(caller)
    with tracker.reading(caller) as tx:
        wanted = _expand(tx, command)
        count, size, lines = 0, 0, []
        for table in (each for each in TABLES if each.synced):
            for line in _lines(tx, table, wanted, command.lazy):
                count, size = count + 1, size + len(line)
                lines.append(line)
                if size > CHUNK_BYTES:
                    yield "".join(lines).encode()
                    size, lines = 0, []
        metadata = wire.Metadata(
            type=command.type,
            store_id=tx.head.store_id,
            last_sync_id=tx.head.sync_id,
            last_hash=tx.head.sync_hash,
            sync_groups=wanted,
            model_count=count,
        )
    yield "".join([*lines, encode(metadata), "\n"]).encode()


def batch(tracker: Tracker, caller: Caller, command: wire.Batch) -> wire.Models:
    admit(caller)
    wanted = _followed(command)
    models = []
    with tracker.reading(caller) as tx:
        for key in command.models:
            table = TABLE_OF_MODEL.get(key.model_name)
            if table is None or not table.synced:
                names = ", ".join(each.kind.model for each in TABLES if each.synced)
                raise BadInput(f"no model `{key.model_name}`; use one of {names}")
            image = rows.read(tx.db, table, key.model_id)
            if image and is_visible(its_groups := groups(table, image.home), wanted):
                line = ModelLine(
                    model_name=key.model_name,
                    model_id=key.model_id,
                    project_ids=its_groups,
                    data=msgspec.Raw(image.data),
                )
                models.append(line)
        return wire.Models(tx.head.store_id, tx.head.sync_id, models)


def subscribe(tracker: Tracker, caller: Caller, command: wire.Subscribe) -> wire.Page:
    """The commits after the cursor. One with nothing for these groups still comes, emptied."""
    admit(caller)
    wanted = _followed(command, WORKSPACE)
    with tracker.reading(caller) as tx:
        head, cursor = tx.head, command.last_sync_id
        if command.store_id != head.store_id:
            return wire.Rebootstrap(head.store_id, head.sync_id, command.projects, "store_changed")
        if cursor > head.sync_id:
            return wire.Rebootstrap(head.store_id, head.sync_id, command.projects, "cursor_gap")
        if command.last_hash is not None and command.last_hash != ledger.commit_hash(tx.db, cursor):
            return wire.Rebootstrap(
                head.store_id, head.sync_id, command.projects, "history_changed"
            )
        commits, size = [], 0
        for commit in ledger.commits_after(tx.db, cursor, command.limit):
            commits.append(
                wire.WireCommit(
                    sync_id=commit.sync_id,
                    at=commit.at,
                    actor=commit.actor,
                    tool=commit.tool,
                    idempotency_key=commit.idempotency_key,
                    refused=commit.refused,
                    deltas=[d for d in _decode_deltas(commit.deltas) if _concerns(d, wanted)],
                    hash=commit.hash,
                )
            )
            cursor, size = commit.sync_id, size + len(commit.deltas)
            if size > PAGE_BYTES:
                break
        return wire.Deltas(head.store_id, cursor, commits, has_more=cursor < head.sync_id)


def transact(tracker: Tracker, caller: Caller, command: wire.Transaction) -> wire.Applied:
    return wire.Applied(*tracker.attempt(caller, _as_tool(command)))


def transact_many(tracker: Tracker, caller: Caller, command: wire.Transactions) -> wire.Progress:
    """Separate commits, made durable together."""
    sync_ids: list[int] = []
    with tracker.writing() as journal:
        for transaction in command.transactions:
            try:
                tool = _as_tool(transaction)
                catalog.admit(caller, tool)
                outcome = journal.commit(caller, Request.of(tool), tool.run)
            except BadInput as malformed:
                outcome = malformed
            if isinstance(outcome, Refusal):
                return wire.Progress(sync_ids, outcome.as_json())
            sync_ids.append(outcome.sync_id)
    return wire.Progress(sync_ids)


def _as_tool(command: wire.Transaction) -> Tool:
    arguments = as_json(command)
    del arguments["action"]
    return catalog.parse("sync_transaction", arguments)


def _followed(command: wire.Batch | wire.Subscribe, *always: str) -> set[str] | None:
    """None stands for every group."""
    named = {*_checked(command.projects), *always}
    return None if command.all_projects else named


def admit(caller: Caller) -> None:
    if caller.role not in READERS:
        raise Forbidden(f"the role {caller.role} cannot sync")


def _checked(names: list[str]) -> list[str]:
    for name in names:
        if name not in (UNPROJECTED, WORKSPACE) and not is_uuid(name):
            raise BadInput(
                f"no sync group {name[:60]!r}; use a project's UUID, `{UNPROJECTED}` or "
                f"`{WORKSPACE}` (`*` works in a full bootstrap only)"
            )
    return list(dict.fromkeys(name.lower() for name in names))


def _expand(tx: Tx, command: wire.Bootstrap) -> list[str]:
    if command.type == "full" and wire.EVERY_GROUP in command.projects:
        return [*sorted(project.id for project in tx.find(Project)), UNPROJECTED, WORKSPACE]
    return _checked(command.projects)


def _concerns(delta: Delta, wanted: set[str] | None) -> bool:
    return is_visible(delta.project_ids + delta.previous_project_ids, wanted)


def _lines(tx: Tx, table: Table[Any], wanted: list[str], lazy: bool) -> Iterator[str]:
    """Rows go out as the text that they are stored in, without being parsed."""
    model = table.kind.model
    where = Sql("1 = 1") if table.in_workspace else one_of("home", [*wanted, SHARED])
    omitted = wire.LAZY_FIELDS.get(model, ()) if lazy else ()
    group_lists: dict[str, str | None] = {}
    query = f"SELECT id, home, data FROM {table.name} WHERE {where.text}"
    for record_id, home, data in tx.db.stream(query, where.params):
        if home not in group_lists:
            its_groups = groups(table, home)
            group_lists[home] = encode(its_groups) if is_visible(its_groups, set(wanted)) else None
        if group_list := group_lists[home]:
            named = f'"modelName":"{model}","modelId":{encode(record_id)}'
            fields = _without(data, omitted) if omitted else data
            yield f'{{{named},"projectIds":{group_list},"data":{fields}}}\n'


def _without(data: str, omitted: tuple[str, ...]) -> str:
    fields: Json = msgspec.json.decode(data)
    left_out = [name for name in omitted if name in fields]
    if not left_out:
        return data
    kept = {name: value for name, value in fields.items() if name not in left_out}
    return encode(kept | {"unhydratedFields": left_out})
