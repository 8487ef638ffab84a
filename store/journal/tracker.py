"""An open store: the door through which every call comes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from store.db import ledger, migrations
from store.db.database import Database
from store.db.records import Records
from store.journal import chains
from store.journal.commit import Journal, Outcome, Request, Rule
from store.model import times
from store.model.actors import LEAD, Caller
from store.model.ids import random_id
from store.model.ledger import Head
from store.model.refusals import Refusal
from store.model.shape import encode
from store.tools import catalog, cycle_rules, defaults
from store.tools.context import Tx
from store.tools.tool import NotYet, Tool, Write

POLL_SECONDS = 0.02
RETRY_SECONDS = 1.0
"""How often a waiting tool looks again without a commit: time alone can change its answer."""


class Tracker:
    """One connection to a store, for one thread at a time. Any number may be open at once."""

    def __init__(
        self,
        db: Database,
        clock: times.Clock = times.system_clock,
        ids: Callable[[], str] = random_id,
    ) -> None:
        self.db = db
        self.clock = clock
        self.ids = ids
        try:
            migrations.migrate(db, self._create)
            chains.check_on_open(db)
        except Refusal:
            db.close()
            raise

    def _create(self) -> None:
        head = Head(store_id=self.ids(), at=times.now(self.clock))
        self.db.execute("INSERT INTO head (data, proven_schema) VALUES (?, 0)", (encode(head),))
        defaults.install(Records(self.db), head.store_id, head.at)
        chains.guard(self.db)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, caller: Caller, name: str, arguments: object) -> Any:
        """Run a tool by name, blocking for as long as it asks to wait."""
        return self.finish(caller, self.attempt(caller, catalog.parse(name, arguments)))

    def finish(self, caller: Caller, outcome: Outcome) -> Any:
        """The result of an attempt, after as many more as a waiting tool needs."""
        started = time.monotonic()
        while isinstance(waiting := outcome.result, NotYet):
            remaining = started + waiting.retry.wait_ms / 1000 - time.monotonic()
            if remaining <= 0:
                return waiting.result
            self._await_commit(outcome.sync_id, min(remaining, RETRY_SECONDS))
            outcome = self.attempt(caller, waiting.retry)
        return outcome.result

    def attempt(self, caller: Caller, tool: Tool) -> Outcome:
        """Run a tool once, without waiting: its result may be `NotYet`."""
        catalog.admit(caller, tool)
        if isinstance(tool, Write):
            return self.write(caller, Request.of(tool), tool.run)
        with self.reading(caller, lock=tool.needs_lock) as tx:
            return Outcome(tool.run(tx), tx.head.sync_id)

    def write(self, caller: Caller, request: Request, rule: Rule) -> Outcome:
        """One commit, of a tool or of a rule that the host runs itself."""
        with self.writing() as journal:
            outcome = journal.commit(caller, request, rule)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    @contextmanager
    def writing(self) -> Iterator[Journal]:
        """The write lock, for commits that must all land or none."""
        with self.db.writing():
            journal = Journal(self.db, self.clock, self.ids)
            if self._rollover_is_due(journal.head, journal.now):
                journal.apply(Caller.of(LEAD), Request("roll_over_cycles"), cycle_rules.roll_over)
            yield journal

    @contextmanager
    def reading(self, caller: Caller, *, lock: bool = False) -> Iterator[Tx]:
        """One state of the store. With `lock`, what is not journalled may be changed too."""
        while True:
            with self.db.writing() if lock else self.db.reading():
                head = ledger.read_head(self.db)
                now = max(times.now(self.clock), head.at)
                if not self._rollover_is_due(head, now):
                    yield Tx(self.db, head, caller, now, self.ids)
                    return
            with self.writing():
                pass  # Taking the lock rolls the cycles over.

    def head(self) -> Head:
        with self.db.reading():
            return ledger.read_head(self.db)

    def _rollover_is_due(self, head: Head, now: str) -> bool:
        return not head.mirror and cycle_rules.rollover_is_due(self.db, now)

    def _await_commit(self, after: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.head().sync_id == after and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
