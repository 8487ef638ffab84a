"""The pool and its outbox, as a screen or a command uses them. Nothing here touches the network."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import UNSET

from store.db import migrations
from store.db.sqlite import Sqlite
from store.model import times
from store.model.actors import OWNER, Caller
from store.model.ids import random_id
from store.model.ledger import Head
from store.model.records import Issue
from store.model.refusals import Refusal, Unavailable, Unknown
from store.model.shape import Json, as_json
from store.model.workflow import Ask
from store.tools import catalog
from store.tools.context import Tx
from store.tools.tool import Wait
from syncclient import freezing, pool, prediction
from syncclient.entry import PENDING, UNSETTLED, Entry, State
from syncclient.notes import Notes
from syncclient.outbox import Outbox
from syncclient.pool import PoolState

FORMAT = 1
SCHEMA = Path(__file__).with_name("schema")

_REMEDY = (
    "`muster sync --rebuild` fetches its records again; failing that, move it aside, "
    "which gives up only its queued edits and drafts"
)

NEEDS_THE_JOURNAL = ("get_write_receipt", "list_audit_events")


class Edit(NamedTuple):
    tool: str
    arguments: Json
    seen: Json | None = None
    """Argument → the value that the writer started from, if not the one in the pool now."""


class Status(NamedTuple):
    pending: int
    refused: int
    held: int
    last_sync_id: int
    synced_at: str | None
    is_loaded: bool
    """False until the first bootstrap."""
    is_partial: bool
    """Whether only some projects are held, which a reader should be told."""
    is_hydrating: bool
    """Whether some comments and reports still lack their text."""
    revision: int


class Replica:
    """One connection, for one thread at a time. Any number may share the file."""

    def __init__(self, path: Path | None, clock: times.Clock = times.system_clock) -> None:
        self.path = path
        self.clock = clock
        self.db = Sqlite(path, if_damaged=_REMEDY, page_bytes=16_384, cache_megabytes=8)
        self.outbox = Outbox(self.db)
        self.notes = Notes(self.db)
        migrations.migrate(self.db, lambda: pool.create(self.db), schema=SCHEMA, latest=FORMAT)
        held = self.state().record_format
        migrations.require_supported(self.db, held, migrations.FORMAT)
        if held < migrations.FORMAT:
            with self.changing() as state:
                pool.upgrade(self.db, state)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Reading

    @contextmanager
    def reading(self) -> Iterator[Tx]:
        """One state of the pool, as the store's read rules take it."""
        with self.db.reading():
            yield self._tx(pool.read_state(self.db))

    def call(self, name: str, arguments: Json) -> Any:
        """Run a read tool."""
        with self.reading() as tx:
            tool = catalog.parse(name, self._with_placeholders_resolved(arguments))
            if tool.needs_lock or isinstance(tool, Wait) or tool.tool_name() in NEEDS_THE_JOURNAL:
                raise Unavailable(f"{name} needs the store itself, not this copy of it")
            return tool.run(tx)

    def state(self) -> PoolState:
        with self.db.reading():
            return pool.read_state(self.db)

    def status(self) -> Status:
        with self.db.reading():
            state, count = pool.read_state(self.db), self.outbox.count
            return Status(
                pending=count(PENDING),
                refused=count(["refused"]),
                held=count(["held"]),
                last_sync_id=state.cursor,
                synced_at=state.synced_at,
                is_loaded=state.store_id is not None,
                is_partial=state.groups is not None,
                is_hydrating=bool(pool.unhydrated(self.db, 1)),
                revision=state.revision,
            )

    def entries(self, states: Iterable[State] = UNSETTLED, limit: int = -1) -> list[Entry]:
        """Oldest first."""
        with self.db.reading():
            return self.outbox.entries(states, limit)

    def entry(self, seq: int) -> Entry:
        with self.db.reading():
            return self.outbox.get(seq)

    # Editing

    def edit(self, tool: str, arguments: Json, seen: Json | None = None, delay: float = 0) -> Entry:
        """Queue an edit and show its effect. For `delay` seconds, `discard` can take it back."""
        return self.edit_all([Edit(tool, arguments, seen)], delay)[0]

    def edit_all(self, edits: Iterable[Edit | tuple[str, Json]], delay: float = 0) -> list[Entry]:
        """Queue all or none. At the store, each stands or falls alone."""
        with self.changing() as state:
            entries = []
            for edit in edits:
                entry = self._prepare(state, Edit(*edit))
                if delay:
                    entry.not_before = times.shifted(times.now(self.clock), seconds=delay)
                self._show(state, entry)
                self.outbox.add(entry)
                entries.append(entry)
            state.revision += 1
            return entries

    def undo(self, entries: Iterable[Entry]) -> list[Entry]:
        """New edits that put back what these changed."""
        inverses = [entry.inverse for entry in entries if entry.inverse]
        if not inverses:
            raise Refusal("there is nothing in that edit to undo")
        return self.edit_all((each["tool"], each["arguments"]) for each in reversed(inverses))

    def retry(self, seq: int, changes: Json | None = None) -> Entry:
        """Keep mine: make a refused or held edit again, over what is there now, with `changes`."""
        return self.retry_all([seq], changes)[0]

    def retry_all(self, seqs: Iterable[int], changes: Json | None = None) -> list[Entry]:
        """As `retry`, all or none, with one rebase for them all."""
        with self.changing() as state:
            entries = []
            for old in map(self.outbox.get, seqs):
                if old.state not in ("refused", "held"):
                    raise Refusal(f"edit {old.seq} is {old.state}, so it needs no retry")
                entries.append(entry := self._restated(state, old, changes or {}))
                self.outbox.requeue(entry, new_key=entry is not old)
            with prediction.rebasing(self.db, state):
                for entry in entries:
                    self.outbox.release_dependents(entry)
            return entries

    def end_delays(self) -> None:
        """Make every queued edit due now."""
        with self.db.writing():
            for entry in self.outbox.entries(["queued"]):
                if entry.not_before:
                    entry.not_before = None
                    self.outbox.save(entry)

    def take_theirs(self, seq: int) -> Entry | None:
        """Give up the fields in conflict. The rest of the edit, if there is any, goes again."""
        entry = self.entry(seq)
        lost = {conflict["field"] for conflict in entry.conflicts}
        kept = entry.arguments.keys() - lost - {"id", "ifUnchanged", "ifBundle"}
        if not lost or not any(entry.arguments[name] != [] for name in kept):
            self.discard(seq)
            return None
        return self.retry(
            seq, dict.fromkeys(lost | ({"ifBundle"} if "state" in lost else lost), UNSET)
        )

    def discard(self, *seqs: int) -> None:
        """Drop edits that the store has not taken, all or none. Edits built on them are held."""
        with self.changing() as state, prediction.rebasing(self.db, state):
            for entry in map(self.outbox.get, dict.fromkeys(seqs)):
                if entry.state not in ("queued", "refused", "held"):
                    raise Refusal(f"edit {entry.seq} has been sent, so it cannot be taken back")
                self.outbox.remove(entry)
                if entry.state == "queued":
                    self.outbox.hold_dependents(entry)

    def choose_groups(self, groups: list[str] | None) -> None:
        """From the next sync, hold only these sync groups, or with None all of them."""
        with self.changing() as state:
            state.chosen = groups and sorted(groups)

    @contextmanager
    def changing(self) -> Iterator[PoolState]:
        """One local transaction. Changes to the state are saved with it."""
        with self.db.writing():
            state = pool.read_state(self.db)
            yield state
            pool.write_state(self.db, state)

    @contextmanager
    def unflushed(self) -> Iterator[None]:
        """For changes that can be fetched again. An edit need not wait while they reach the disk.

        A power cut may undo them, whole and latest first. The next edit flushes them with itself.
        """
        usual = self.db.value("PRAGMA synchronous")
        self.db.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.db.execute(f"PRAGMA synchronous = {usual}")

    def _tx(self, state: PoolState) -> Tx:
        caller = state.identity.caller if state.identity else Caller.of(OWNER)
        head = Head(state.store_id or "", at=state.at, sync_id=state.cursor)
        return Tx(self.db, head, caller, max(times.now(self.clock), state.at))

    def _prepare(self, state: PoolState, edit: Edit) -> Entry:
        if state.store_id is None:
            raise Unavailable("nothing has been fetched from the store yet; try again once it has")
        tx, arguments = self._tx(state), self._with_placeholders_resolved(edit.arguments)
        tool = catalog.parse(edit.tool, arguments)
        if tool.tool_name() not in freezing.QUEUEABLE or "idempotencyKey" in arguments:
            raise Unavailable(f"{edit.tool} cannot be queued; it needs the store itself")
        catalog.admit(tx.caller, tool)
        record = freezing.target(tx, tool)
        if isinstance(record, Ask) and prediction.is_predicted(self.db, record):
            raise Refusal("this ask comes from an edit that is still queued; answer it once synced")
        frozen = freezing.freeze(tx, tool, arguments, record, edit.seen or {})
        issue_id = frozen.get("issueId") or getattr(record, "issue_id", None)
        entry = Entry(
            key=random_id(),
            state="queued",
            at=self._next_time(),
            actor=tx.actor,
            store_id=state.store_id,
            tool=tool.tool_name(),
            arguments=frozen,
            record_id=record.id if record else frozen.get("newId") or frozen.get("id"),
        )
        entry.issue_id = entry.record_id if entry.tool == "save_issue" else issue_id
        issue = tx.get(Issue, entry.issue_id)
        named = frozen.get("title") or frozen.get("name") or getattr(record, "name", None)
        entry.subject = (
            f"{issue.identifier} {issue.title}" if issue else named or entry.issue_id or ""
        )
        return entry

    def _show(self, state: PoolState, entry: Entry) -> None:
        """Predict a new entry. A record that the pool lacks is no reason to refuse it."""
        tool = catalog.parse(entry.tool, entry.arguments)
        record = freezing.target(self._tx(state), tool)
        before = as_json(record) if record else None
        try:
            result = prediction.predict(self.db, state, entry)
        except Unknown:
            entry.placeholder = None
        else:
            entry.inverse = freezing.inverse(tool, before, result)

    def _restated(self, state: PoolState, old: Entry, changes: Json) -> Entry:
        """The old entry itself, where its key still stands: it may yet arrive, or never left."""
        actor = self._tx(state).actor
        is_intact = (old.store_id, old.actor.key) == (state.store_id, actor.key)
        if old.state == "held" and is_intact and not changes:
            return old
        arguments = {k: v for k, v in (old.arguments | changes).items() if v is not UNSET}
        arguments.pop("ifUpdatedAt", None)
        guards = arguments.pop("ifUnchanged", {})
        # Only a conflict that the owner was shown is overruled. Any other is still to be found.
        shown = {conflict["field"]: conflict["current"] for conflict in old.conflicts}
        entry = self._prepare(state, Edit(old.tool, arguments, guards | shown))
        entry.seq, entry.placeholder, entry.inverse = old.seq, old.placeholder, old.inverse
        return entry

    def _next_time(self) -> str:
        latest = self.db.value("SELECT at FROM outbox ORDER BY seq DESC LIMIT 1")
        return times.next_write_time(self.clock, latest or "")

    def _with_placeholders_resolved(self, arguments: Json) -> Json:
        """NEW-1 goes on naming its issue after the store has numbered it."""

        def resolved(value: Any) -> Any:
            if isinstance(value, list):
                return [resolved(each) for each in value]
            is_placeholder = isinstance(value, str) and value[:4].upper() == "NEW-"
            entry = self.outbox.with_placeholder(value) if is_placeholder else None
            return entry.record_id if entry and not self._holds_key(value) else value

        names = ("id", "issueId", *freezing.ISSUE_ARGUMENTS)
        return {k: resolved(value) if k in names else value for k, value in arguments.items()}

    def _holds_key(self, key: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM issues WHERE key = ?", (key.lower(),)))
