"""Several writes that land together or not at all."""

from msgspec import UNSET

from store.model.refusals import BadInput, Refusal, suggestion
from store.model.shape import Json
from store.model.wire import Operation, Operations
from store.tools import catalog
from store.tools.context import Tx
from store.tools.tool import Key, Opt, Ref, Write


class SyncTransaction(Write, kw_only=True):
    """Run up to 50 writes as one commit. Sync clients send their queued edits this way."""

    offered_to = frozenset()
    stands_alone = True

    idempotency_key: Key
    operations: Operations
    expected_store_id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        writes = [parse_operation(operation) for operation in self.operations]
        for write in writes:
            catalog.admit(tx.caller, write)
        require_store(tx, self.expected_store_id)
        results: list[object] = []
        for write in writes:
            if results:
                tx.tick()
            results.append(write.run(tx))
        return {"results": results}


def parse_operation(operation: Operation) -> Write:
    _require_store_tool(operation.name)
    tool = catalog.parse(operation.name, operation.arguments)
    if not isinstance(tool, Write):
        raise BadInput(f"{operation.name} is a read; a transaction holds only writes")
    if tool.stands_alone:
        raise BadInput(f"{operation.name} cannot be part of a transaction; send it on its own")
    if tool.idempotency_key:
        raise BadInput("a transaction has one `idempotencyKey`; remove those of its operations")
    return tool


def _require_store_tool(name: str) -> None:
    """Tools that reach files or other services are outside the catalog, and cannot roll back."""
    try:
        catalog.find(name)
    except BadInput:
        writes = (kind.tool_name() for kind in catalog.every_tool() if issubclass(kind, Write))
        advice = suggestion(name, writes, cutoff=0.8) or (
            "send a tool that reaches beyond the records, such as evidence_push, on its own"
        )
        raise BadInput(f"{name[:100]!r} cannot be part of a transaction; {advice}") from None


def require_store(tx: Tx, expected: Opt[str]) -> None:
    if expected and expected != tx.head.store_id:
        raise Refusal(
            "the store has been replaced since this edit was made; "
            "bootstrap again, and resend it if it still applies",
            "store_replaced",
        )
