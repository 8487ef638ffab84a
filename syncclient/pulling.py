"""Store → pool. Each step is one local transaction, so a crash between any two loses nothing."""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import batched

import msgspec

from store.model import times, wire
from store.model.ledger import WORKSPACE
from syncclient import pool, settling, snapshot
from syncclient.pool import PoolState
from syncclient.prediction import rebasing
from syncclient.remote import Remote
from syncclient.replica import Replica

PAGE_COMMITS = 250
BATCH_MODELS = 100
BATCHES_A_STEP = 10


def catch_up(replica: Replica, remote: Remote) -> None:
    """Bring the pool to the store's head, whatever it holds now."""
    _identify(replica, remote)
    state = replica.state()
    if state.store_id is None or state.is_stale:
        rebuild(replica, remote)
    follow(replica, remote)
    if replica.state().chosen != replica.state().groups:
        _regroup(replica, remote)


def subscription(state: PoolState, *, wait: bool) -> wire.Subscribe:
    command = wire.Subscribe(
        projects=state.groups or [WORKSPACE],
        all_projects=state.groups is None,
        store_id=state.store_id or "",
        last_sync_id=state.cursor,
        last_hash=state.cursor_hash,
        limit=PAGE_COMMITS,
    )
    return command if wait else msgspec.structs.replace(command, wait_ms=0)


def follow(replica: Replica, remote: Remote, until: int | None = None) -> None:
    """Apply commits up to the head, or up to `until`."""
    acknowledged = {entry.key for entry in replica.entries(["applied"])}
    has_more = True
    while has_more:
        base, commits = replica.state(), list[wire.WireCommit]()
        command = subscription(base, wait=False)
        # A rebase costs as much as the pending edits, so it waits for as many commits.
        enough = max(1, replica.status().pending)
        while has_more and len(commits) < enough:
            page: wire.Page = remote.dispatch(command, wire.Page)
            if isinstance(page, wire.Rebootstrap):
                rebuild(replica, remote, history_changed=True)
                return
            commits += [c for c in page.commits if until is None or c.sync_id <= until]
            has_more = page.has_more and (until is None or page.last_sync_id < until)
            if commits:
                command.last_sync_id, command.last_hash = commits[-1].sync_id, commits[-1].hash
        has_more |= not apply(replica, base, commits)
    if until is None:
        settling.unseen(replica, remote, acknowledged)


def apply(replica: Replica, base: PoolState, commits: Sequence[wire.WireCommit]) -> bool:
    """Apply commits that follow on from `base`. False if the pool has since gone another way."""
    with replica.changing() as state:
        if state.epoch != base.epoch:
            return False
        # Another process that shares the pool may have applied some of them already.
        hashes = [base.cursor_hash, *(commit.hash for commit in commits)]
        if state.cursor_hash not in hashes:
            return state.cursor > (commits[-1].sync_id if commits else base.cursor)
        if fresh := commits[hashes.index(state.cursor_hash) :]:
            with rebasing(replica.db, state):
                pool.apply(replica.db, state, fresh)
                for commit in fresh:
                    replica.outbox.note_commit(commit)
        state.synced_at = times.now(replica.clock)
    return True


def rebuild(replica: Replica, remote: Remote, *, history_changed: bool = False) -> None:
    """Replace the pool. If the store's history is not the one it knew, hold the outbox."""
    known = replica.state()
    groups = [*known.chosen, WORKSPACE] if known.chosen else [wire.EVERY_GROUP]
    with snapshot.fetch(remote, wire.Bootstrap("full", groups)) as fetched:
        metadata = fetched.metadata
        # Both are asked after the records are read, so the answers cover all that those hold.
        history_changed = history_changed or _has_another_history(remote, known, metadata)
        receipts = settling.before_bootstrap(replica, remote, history_changed=history_changed)
        filling = replica.db.filling() if known.store_id is None else nullcontext()
        with filling, replica.changing() as state:
            if (state.store_id, state.cursor_hash) != (known.store_id, known.cursor_hash):
                return  # Another process got there first.
            with rebasing(replica.db, state):
                state.epoch += 1
                with pool.indexing_afterwards(replica.db):
                    pool.clear(replica.db)
                    pool.load(replica.db, fetched.lines(), into_empty=True)
                state.store_id, state.groups, state.is_stale = (
                    metadata.store_id,
                    known.chosen,
                    False,
                )
                state.cursor, state.cursor_hash = metadata.last_sync_id, metadata.last_hash
                state.synced_at = times.now(replica.clock)
                settling.after_bootstrap(replica, state, receipts, history_changed=history_changed)


def _has_another_history(remote: Remote, known: PoolState, fetched: wire.Metadata) -> bool:
    if known.store_id != fetched.store_id:
        return known.store_id is not None
    probe = msgspec.structs.replace(subscription(known, wait=False), limit=1)
    return isinstance(remote.dispatch(probe, wire.Page), wire.Rebootstrap)


def _identify(replica: Replica, remote: Remote) -> None:
    """An edit goes out only as whoever made it: its receipt is kept under that name."""
    identity = remote.whoami()
    with replica.changing() as state:
        replica.outbox.forget_retired(times.now(replica.clock))
        is_someone_else = state.actor_key not in (None, identity.actor.key)
        state.identity = identity
        if is_someone_else:
            with rebasing(replica.db, state):
                for entry in replica.outbox.entries(["queued", "sent"]):
                    message = f"it was made as {entry.actor.label}, who is no longer connected"
                    replica.outbox.hold(entry, "actor_changed", message)


def _regroup(replica: Replica, remote: Remote) -> None:
    """Take up the groups newly chosen, and let go of the rest.

    A partial bootstrap is newer than the pool, so the pool is first brought to exactly its cursor.
    With one cursor for all groups, nothing that follows can roll a row back.
    """
    known = replica.state()
    if known.chosen is None or known.groups is None:
        rebuild(replica, remote)
        return
    added = [group for group in known.chosen if group not in known.groups]
    with snapshot.fetch(remote, wire.Bootstrap("partial", added or [WORKSPACE])) as fetched:
        follow(replica, remote, until=fetched.metadata.last_sync_id)
        receipts = settling.before_bootstrap(replica, remote, history_changed=False)
        with replica.changing() as state:
            if (state.cursor_hash, state.groups) != (fetched.metadata.last_hash, known.groups):
                return  # The pool has moved on. The next sync tries again.
            with rebasing(replica.db, state):
                for group in set(known.groups) - set(known.chosen):
                    pool.drop_group(replica.db, group)
                pool.load(replica.db, fetched.lines(), into_empty=False)
                state.groups, state.epoch = known.chosen, state.epoch + 1
                settling.after_bootstrap(replica, state, receipts, history_changed=False)


def hydrate_some(replica: Replica, remote: Remote) -> bool:
    """Fetch some of the text that the bootstrap left out. False once there is none."""
    with replica.db.reading():
        known = pool.read_state(replica.db)
        asked = pool.unhydrated(replica.db, BATCH_MODELS * BATCHES_A_STEP)
    if not asked:
        return False
    replies: list[wire.Models] = [
        remote.dispatch(wire.Batch([WORKSPACE], list(some), True), wire.Models)
        for some in batched(asked, BATCH_MODELS)
    ]
    # The text may be newer than the pool. Catching up first keeps an older delta from following it.
    follow(replica, remote)
    with replica.changing() as state:
        if state.epoch == known.epoch and all(r.last_sync_id <= state.cursor for r in replies):
            with rebasing(replica.db, state):
                pool.hydrate(replica.db, asked, [line for r in replies for line in r.models])
    return True
