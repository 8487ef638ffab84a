"""Outbox → store, in order, each edit exactly once."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from store.model import times, wire
from store.model.refusals import Forbidden, Refusal, Unauthenticated, Unavailable, from_reply
from syncclient.entry import ANSWERS, Entry
from syncclient.prediction import rebasing
from syncclient.remote import Remote
from syncclient.replica import Replica

LONGEST_RUN = 100
SHORTEST_RUN = 10
"""Fewer go one by one, so that each shows as sent the moment that it is."""


class _Progress(NamedTuple):
    applied: int
    refusal: Refusal | None = None
    """Of the entry after those applied."""


def push_some(replica: Replica, remote: Remote) -> bool:
    """Send the next entries. False if none is due, or another process is sending them."""
    with replica.db.reading():
        if not replica.outbox.next_run(times.now(replica.clock), 1):
            return False
    with _turn_to_send(replica) as is_mine:
        run = _take_run(replica) if is_mine else []
        if not run:
            return False
        try:
            progress = _send(remote, run)
        except Unauthenticated, Forbidden:
            _record(replica, run, _Progress(0))
            raise
        _record(replica, run, progress)
        return True


def _take_run(replica: Replica) -> list[Entry]:
    """They are marked as sent before they are, so that a crash leaves none wrongly unsent."""
    with replica.changing():
        run = replica.outbox.next_run(times.now(replica.clock), LONGEST_RUN)
        run = run if len(run) >= SHORTEST_RUN else run[:1]
        replica.outbox.note_sending(run)
        return run


def _send(remote: Remote, run: list[Entry]) -> _Progress:
    try:
        if len(run) > 1:
            command = wire.Transactions([entry.transaction for entry in run])
            reply: wire.Progress = remote.dispatch(command, wire.Progress)
            refusal = from_reply(Refusal.http_status, reply.refusal) if reply.refusal else None
            return _Progress(len(reply.sync_ids), refusal)
        if run[0].tool in ANSWERS:
            remote.call(run[0].tool, run[0].answer)
        else:
            remote.dispatch(run[0].transaction, wire.Applied)
    except Unavailable, Unauthenticated, Forbidden:
        raise
    except Refusal as refusal:
        return _Progress(0, refusal)
    return _Progress(1)


def _record(replica: Replica, run: list[Entry], progress: _Progress) -> None:
    outbox, rest = replica.outbox, run[progress.applied :]
    with replica.changing() as state:
        for entry in run[: progress.applied]:
            outbox.note_applied(entry.key)
        for entry in rest[1:] if progress.refusal else rest:
            outbox.note_untried(entry.key)
        state.revision += 1
        if progress.refusal:
            with rebasing(replica.db, state):
                outbox.note_refused(rest[0].key, progress.refusal)


@contextmanager
def _turn_to_send(replica: Replica) -> Iterator[bool]:
    """A lock on a file beside the pool, which the system lets go of if this process dies."""
    if path := replica.path and replica.path.with_suffix(".sending"):
        # Closing a file drops this process's locks on it, so it is opened only to create it.
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    with closing(sqlite3.connect(path or ":memory:", timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            yield False
        else:
            yield True
