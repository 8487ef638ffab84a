"""The queue of edits on disk, and each way that an entry's state changes."""

from collections.abc import Iterable, Sequence

import msgspec

from store.db.database import Database, one_of
from store.model import times, wire
from store.model.ids import random_id
from store.model.refusals import Refusal, unknown
from store.model.shape import encode
from syncclient.entry import ANSWERS, PENDING, Entry, State
from syncclient.merge import merged_arguments

KEEP_RETIRED_DAYS = 30
RUN_BYTES = 2 * 1024 * 1024
LONGEST_DELAY_SECONDS = 60

_decode = msgspec.json.Decoder(Entry).decode


class Outbox:
    """Use it inside a transaction."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def entries(self, states: Iterable[State], limit: int = -1) -> list[Entry]:
        where = one_of("state", states)
        query = f"SELECT data FROM outbox WHERE {where.text} ORDER BY seq LIMIT ?"
        return [_decode(data) for (data,) in self.db.execute(query, (*where.params, limit))]

    def count(self, states: Iterable[State]) -> int:
        where = one_of("state", states)
        return int(self.db.value(f"SELECT count(*) FROM outbox WHERE {where.text}", where.params))

    def get(self, seq: int) -> Entry:
        if entry := self._first("seq", seq):
            return entry
        raise unknown("outbox entry", str(seq), hint="`muster outbox` lists them")

    def among(self, seqs: Iterable[int]) -> list[Entry]:
        """Those that are still here, oldest first."""
        where = one_of("seq", seqs)
        query = f"SELECT data FROM outbox WHERE {where.text} ORDER BY seq"
        return [_decode(data) for (data,) in self.db.execute(query, where.params)]

    def with_key(self, key: str) -> Entry | None:
        return self._first("key", key)

    def with_placeholder(self, placeholder: str) -> Entry | None:
        return self._first("placeholder", placeholder.upper())

    def _first(self, column: str, value: object) -> Entry | None:
        data = self.db.value(f"SELECT data FROM outbox WHERE {column} = ?", (value,))
        return _decode(data) if data else None

    def add(self, entry: Entry) -> None:
        entry.seq = self.db.value(
            "INSERT INTO outbox (key, state, at, data) VALUES (?, '', '', '') RETURNING seq",
            (entry.key,),
        )
        self.save(entry)

    def save(self, entry: Entry) -> None:
        self.db.execute(
            "UPDATE outbox SET key = ?, state = ?, at = ?, placeholder = ?, data = ? WHERE seq = ?",
            (entry.key, entry.state, entry.at, entry.placeholder, encode(entry), entry.seq),
        )

    def remove(self, entry: Entry) -> None:
        self.db.execute("DELETE FROM outbox WHERE seq = ?", (entry.seq,))

    def forget_retired(self, now: str) -> None:
        before = times.shifted(now, days=-KEEP_RETIRED_DAYS)
        self.db.execute("DELETE FROM outbox WHERE state = 'retired' AND at < ?", (before,))

    # Sending

    def next_run(self, now: str, most: int) -> list[Entry]:
        """The entries to send together: the oldest that are due. An answer travels alone."""
        run: list[Entry] = []
        size = 0
        for entry in self._unsent(most):
            size += len(encode(entry.arguments))
            is_answer = entry.tool in ANSWERS
            if _is_delayed(entry, now) or (run and (is_answer or size > RUN_BYTES)):
                break
            run.append(entry)
            if is_answer:
                break
        return run

    def _unsent(self, most: int) -> list[Entry]:
        # One query a state, so that each reads only its first rows of the index.
        found = self.entries(["sent"], most) + self.entries(["queued"], most)
        return sorted(found, key=lambda entry: entry.seq)[:most]

    def note_sending(self, run: Sequence[Entry]) -> None:
        for entry in run:
            entry.state, entry.attempts = "sent", entry.attempts + 1
            self.save(entry)

    def note_untried(self, key: str) -> None:
        """The store did not look at it this time, so it may yet be taken back."""
        if (entry := self.with_key(key)) and entry.state == "sent":
            entry.attempts -= 1
            entry.state = "sent" if entry.attempts else "queued"
            self.save(entry)

    def note_applied(self, key: str) -> None:
        if (entry := self.with_key(key)) and entry.state == "sent":
            entry.state = "applied"
            self.save(entry)

    def note_refused(self, key: str, refusal: Refusal) -> None:
        entry = self.with_key(key)
        if entry is None or entry.state not in PENDING:
            return
        conflicts = refusal.extra.get("conflicts", [])
        if merged := merged_arguments(entry.arguments, conflicts):
            entry.arguments = merged
            self.requeue(entry, new_key=True)
            return
        entry.state = "held" if refusal.reason == "store_replaced" else "refused"
        entry.reason, entry.message, entry.conflicts = refusal.reason, refusal.detail, conflicts
        self.save(entry)
        self.hold_dependents(entry)

    def note_commit(self, commit: wire.WireCommit) -> None:
        entry = self.with_key(commit.idempotency_key) if commit.idempotency_key else None
        if entry is None or entry.actor.key != commit.actor.key:
            return
        if not commit.refused:
            self.retire(entry)
        elif entry.state == "applied":
            # It was applied in a history since undone. Sending it again fetches this refusal.
            self.requeue(entry, new_key=False)

    def retire(self, entry: Entry) -> None:
        entry.state, entry.reason, entry.message = "retired", None, None
        self.save(entry)

    # Waiting for the owner

    def hold(self, entry: Entry, reason: str, message: str, by: Entry | None = None) -> None:
        entry.state, entry.reason, entry.message = "held", reason, message
        entry.held_by = by.seq if by else None
        self.save(entry)

    def hold_dependents(self, stopped: Entry) -> None:
        stuck = [stopped]
        for entry in self.entries(["queued", "sent"]):
            causes = (each for each in stuck if each.seq < entry.seq and entry.depends_on(each))
            if cause := next(causes, None):
                message = f"it builds on edit {cause.seq}, which did not go through"
                self.hold(entry, "depends_on_refused", message, cause)
                stuck.append(entry)

    def requeue(self, entry: Entry, *, new_key: bool) -> None:
        """Put it back in its old place, and after it whatever it held up."""
        if new_key:
            entry.key, entry.attempts = random_id(), 0
        entry.state = "sent" if entry.attempts else "queued"
        entry.reason, entry.message, entry.conflicts, entry.held_by = None, None, [], None
        self.save(entry)

    def release_dependents(self, resolved: Entry) -> None:
        freed = {resolved.seq}
        for entry in self.entries(["held"]):
            if entry.held_by in freed and entry.store_id == resolved.store_id:
                self.requeue(entry, new_key=False)
                freed.add(entry.seq)


def _is_delayed(entry: Entry, now: str) -> bool:
    """A wait longer than any that is ever set means that the clock has been put back."""
    latest = times.shifted(now, seconds=LONGEST_DELAY_SECONDS) if entry.not_before else ""
    return now < (entry.not_before or "") <= latest
