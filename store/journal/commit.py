"""The one write path: look for a receipt, run the rule, and journal what came of it."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from store.db import ledger
from store.db.database import Database
from store.db.records import Change
from store.journal import chains
from store.journal.deltas import deltas_of
from store.model import times
from store.model.actors import Caller
from store.model.ids import sha256
from store.model.ledger import AuditEntry, Commit, Entity, Head, Receipt
from store.model.records import Issue, User
from store.model.refusals import BadInput, Forbidden, Refusal, Unavailable
from store.model.shape import Json, canonical
from store.model.workflow import Event, Lease
from store.tools import lookup
from store.tools.context import Tx
from store.tools.tool import Tool

Rule = Callable[[Tx], Any]


class Request(NamedTuple):
    """A write, as the journal names it."""

    tool: str
    arguments: Json = {}  # noqa: RUF012
    key: str | None = None
    mirrors: bool = False
    """Whether it copies from the tracker that this store mirrors."""
    quiet_if_idle: bool = False
    """Whether to leave no commit when it changes nothing, as reruns of a sync or an import do."""

    @classmethod
    def of(cls, tool: Tool) -> Request:
        arguments = tool.given()
        key = arguments.pop("idempotencyKey", None)
        return cls(tool.tool_name(), arguments, key)

    @property
    def fields(self) -> list[str]:
        """The names of what it sets. For a transaction, that is what its operations set."""
        parts = [operation.arguments for operation in self.arguments.get("operations", ())]
        return sorted({name for arguments in parts or [self.arguments] for name in arguments})

    @property
    def fingerprint(self) -> str:
        return sha256(canonical((self.tool, self.arguments)))


class Outcome(NamedTuple):
    result: Any
    sync_id: int
    """The cursor that covers the write."""


class _Writing(Tx):
    def append(self, *events: Event) -> None:
        for event in events:
            event.seq = self.head.event_seq = self.head.event_seq + 1
            self.head.event_hash = chains.seal(event, self.head.event_hash)
        self.add(*events)


class Journal:
    """Makes commits while the write lock is held. They become durable together, at the end."""

    def __init__(self, db: Database, clock: times.Clock, ids: Callable[[], str]) -> None:
        self.db = db
        self.head = ledger.read_head(db)
        self._clock = clock
        self._ids = ids

    @property
    def now(self) -> str:
        return times.next_write_time(self._clock, self.head.at)

    def commit(
        self, caller: Caller, request: Request, rule: Rule, *, undoable: bool = True
    ) -> Outcome | Refusal:
        """A refusal is returned, not raised: it has a receipt and an audit entry to commit too."""
        if request.key and (earlier := ledger.read_receipt(self.db, caller.actor, request.key)):
            return _replay(request, *earlier)
        tx = _Writing(self.db, replace(self.head), caller, self.now, self._ids)
        try:
            with self.db.undoable() if undoable else nullcontext():
                _refuse_in_mirror(self.head, request)
                result = rule(tx)
                _require_within_project(tx)
        except BadInput, Forbidden, Unavailable:
            raise
        except Refusal as refusal:
            fresh = Tx(self.db, self.head, caller, tx.now)
            return _refusal(self._record(fresh, request, None, refusal))
        if request.quiet_if_idle and all(c.before == c.after for c in tx.changes.values()):
            return Outcome(result, self.head.sync_id)
        self.head = tx.head
        return Outcome(result, self._record(tx, request, result, None).sync_id)

    def apply(self, caller: Caller, request: Request, rule: Rule) -> Any:
        """As `commit`, for one of several that must land together: a refusal undoes them all."""
        # Raising it ends the whole transaction, so bulk writes need not pay for a savepoint.
        outcome = self.commit(caller, request, rule, undoable=False)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome.result

    def _record(self, tx: Tx, request: Request, result: Any, refusal: Refusal | None) -> Receipt:
        head, actor = self.head, tx.caller.actor
        head.sync_id, head.at = head.sync_id + 1, tx.now
        receipt = Receipt(
            idempotency_key=request.key or "",
            state="refused" if refusal else "applied",
            tool=request.tool,
            at=head.at,
            sync_id=head.sync_id,
            result=result,
            reason=refusal.reason if refusal else None,
            detail=refusal.detail if refusal else None,
            extra=refusal.extra if refusal else {},
        )
        entry = AuditEntry(
            id=self._ids(),
            seq=head.sync_id,
            at=head.at,
            tool=request.tool,
            outcome=receipt.state,
            actor=actor,
            idempotency_key=request.key,
            fields=request.fields,
            entities=_entities(list(tx.changes.values())),
            target=_target(tx, request) if refusal else None,
            reason=receipt.reason,
            detail=receipt.detail,
            prev_hash="",
        )
        commit = Commit(
            sync_id=head.sync_id,
            at=head.at,
            actor=actor,
            tool=request.tool,
            idempotency_key=request.key,
            refused=refusal is not None,
            deltas=msgspec.Raw(canonical(deltas_of(tx.changes.values()))),
            prev_hash="",
        )
        head.audit_hash = chains.seal(entry, head.audit_hash)
        head.sync_hash = chains.seal(commit, head.sync_hash)
        ledger.append_audit(self.db, entry)
        ledger.append_commit(self.db, commit)
        ledger.write_head(self.db, head)
        if request.key:
            ledger.write_receipt(self.db, actor, request.fingerprint, receipt)
        return receipt


def _replay(request: Request, fingerprint: str, receipt: Receipt) -> Outcome | Refusal:
    if fingerprint != request.fingerprint:
        conflict = Refusal(
            f"the key `{request.key}` was used for a different {receipt.tool} call at "
            f"{receipt.at}; use a new key for a new request",
            "idempotency_conflict",
        )
        conflict.of_write = True
        return conflict
    if receipt.state == "refused":
        return _refusal(receipt)
    return Outcome(receipt.result, receipt.sync_id)


def _refusal(receipt: Receipt) -> Refusal:
    refusal = Refusal(receipt.detail or "", receipt.reason, **receipt.extra, syncId=receipt.sync_id)
    refusal.of_write = True
    return refusal


def _refuse_in_mirror(head: Head, request: Request) -> None:
    if head.mirror and not request.mirrors:
        raise Refusal(
            "this store is a read-only copy of a Linear project; make the change in Linear, "
            "or cut the project over",
            "mirror_read_only",
        )


def _require_within_project(tx: Tx) -> None:
    if not (tx.caller.confined and tx.caller.project):
        return
    project = lookup.project(tx, tx.caller.project)
    for change in tx.changes.values():
        # Users, asks and wakes have no project. They only come along with a change that has one.
        incidental = change.table.kind.model in ("user", "ask", "wake")
        homes = {image.home for image in (change.before, change.after) if image}
        if not incidental and homes != {project.id}:
            what = getattr(change.record, "identifier", None) or f"that {change.record.model}"
            raise Refusal(
                f"your writes are held to the project {project.name}, and {what} is or would be "
                "outside it; name one of its issues, or ask the lead"
            )


def _entities(changes: list[Change]) -> list[Entity]:
    """What was changed, with each event and lease standing for its issue."""
    found: dict[str, Entity] = {}
    for record in (change.record for change in changes if change.table.synced):
        if isinstance(record, Event):
            found[record.issue_id] = Entity("issue", record.issue_id, record.identifier)
        elif isinstance(record, Lease):
            found.setdefault(record.id, Entity("issue", record.id))
        elif not isinstance(record, User):
            found[record.id] = Entity(record.model, record.id, getattr(record, "identifier", None))
    return list(found.values())


def _target(tx: Tx, request: Request) -> str | None:
    """What a refused write was aimed at: an issue's UUID where it names one."""
    names = ("id", "issueId", "runId", "bundleId", "requestId")
    named = next((str(request.arguments[n]) for n in names if n in request.arguments), None)
    issue = tx.first(Issue, "key = ?", named.lower()) if named else None
    return issue.id if issue else named
