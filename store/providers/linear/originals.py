"""A scratch store's note of each record as Linear has it, however its news arrived.

Each field remembers when it was last stated and takes only later word. So statements may come
late, twice or out of order, and the record ends up the same.
"""

from collections.abc import Iterable

import msgspec

from store.db.database import Database
from store.model.refusals import Refusal
from store.model.shape import Json, encode
from store.providers.linear.shapes import KINDS, Node, Statement


class Original(msgspec.Struct, omit_defaults=True):
    fields: Json
    at: str = ""
    earlier: dict[str, str] = msgspec.field(default_factory=dict)
    """When fields were last stated, for those that the latest statement left out."""

    def after(self, statement: Statement) -> Original:
        fields = dict(self.fields)
        known = {name: self.earlier.get(name, self.at) for name in fields}
        for name, value in statement.fields.items():
            if statement.at >= known.get(name, ""):
                fields[name], known[name] = value, statement.at
        latest = max(self.at, statement.at)
        return Original(fields, latest, {name: at for name, at in known.items() if at < latest})


class Originals:
    """Use it inside one transaction."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._nodes: dict[str, Node | None] = {}

    def get[N: Node](self, kind: type[N], record_id: str | None) -> N | None:
        if record_id is None:
            return None
        if record_id not in self._nodes:
            found = self._find(kind, "id = ?", record_id)
            self._nodes[record_id] = found[0] if found else None
        node = self._nodes[record_id]
        return node if isinstance(node, kind) else None

    def under[N: Node](self, kind: type[N], owner_id: str | None) -> list[N]:
        return self._find(kind, "parent_id = ?", owner_id)

    def every[N: Node](self, kind: type[N]) -> list[N]:
        return self._find(kind, "1 = 1")

    def take(self, statements: Iterable[Statement]) -> list[Node]:
        """Merge them in, and return each record as it now stands."""
        return list({each.id: self._take(each) for each in statements}.values())

    def bury(self, removal: Statement) -> None:
        """Keep the removal of a record that is not here, so that its creation cannot outlive it."""
        self._store(removal.id, "removal", None, encode(self._original(removal.id).after(removal)))

    def note(self, kind: str, key: str, value: object) -> None:
        """Keep a fact that is not one of Linear's records."""
        self._store(f"{kind}:{key}", kind, None, encode(value))

    def noted[T](self, kind: str, key: str, shape: type[T]) -> T | None:
        data = self._data(f"{kind}:{key}")
        return msgspec.json.decode(data, type=shape) if data else None

    def _take(self, statement: Statement) -> Node:
        before = self._original(statement.id)
        after = before.after(statement)
        node = self._nodes[statement.id] = as_node(statement.kind, after.fields)
        if after != before:
            self._store(statement.id, statement.kind, node.owner_id, encode(after))
        return node

    def _original(self, record_id: str) -> Original:
        data = self._data(record_id)
        return msgspec.json.decode(data, type=Original) if data else Original({})

    def _data(self, key: str) -> str | None:
        data: str | None = self.db.value("SELECT data FROM linear_records WHERE id = ?", (key,))
        return data

    def _store(self, key: str, kind: str, owner_id: str | None, data: str) -> None:
        self.db.execute(
            "INSERT INTO linear_records (id, kind, parent_id, data) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE "
            "SET kind = excluded.kind, parent_id = excluded.parent_id, data = excluded.data",
            (key, kind, owner_id, data),
        )

    def _find[N: Node](self, kind: type[N], where: str, *params: object) -> list[N]:
        query = f"SELECT data FROM linear_records WHERE {where} AND {self.db.unindexed('kind')} = ?"
        rows = self.db.execute(query, (*params, kind.__name__))
        fields = (msgspec.json.decode(data, type=Original).fields for (data,) in rows)
        return [msgspec.convert(each, kind) for each in fields]


def as_node(kind: str, fields: Json) -> Node:
    try:
        return msgspec.convert(fields, KINDS[kind])
    except msgspec.ValidationError as error:
        raise Refusal(
            f"Linear sent a {kind} that Muster cannot read ({error})", "linear_unreadable"
        ) from None
