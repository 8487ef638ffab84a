"""Writing to, opening and proving a store that a fleet has worked in for months."""

import random
import sqlite3
from itertools import count

from store.journal import chains
from store.model.actors import Caller
from tests.bench import generate
from tests.bench.harness import Row, interleaved, p50, p95, timed
from tests.support.calling import Client


def rows(scale):
    third = scale.days // 3
    homes = {days: scale.fleet_home(days) for days in (1, third, scale.days)}
    trackers = [home.open_tracker() for home in homes.values()]
    actions = [bare_commit(scale), *map(fleet_write, trackers)]
    bare, young, middle, old = map(p95, interleaved(*actions, count=2000))
    yield Row("A bare five-row SQLite commit, p95", bare, "ms")
    yield Row(f"A durable write at {third} days, p95", middle, "ms", 3 * bare)
    yield Row(f"A durable write at {scale.days} days, over 1 day", old / young, "×", 1.2)

    with trackers[1].db.reading():
        proof = min(timed(lambda: chains.prove(trackers[1].db)) for _ in range(3))
    yield Row(f"Proving every chain at {third} days", proof, "ms", 500)
    for tracker in trackers:
        tracker.close()

    empty, full = map(p50, interleaved(opening(scale.home(1)), opening(homes[scale.days])))
    yield Row(f"Open and first read at {scale.days} days", full, "ms")
    yield Row("The same, over a store with one issue", full / empty, "×", 1.5)


def bare_commit(scale):
    folder = scale.empty_home().folder
    folder.mkdir(parents=True)
    db = sqlite3.connect(folder / "bare.db", isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    for table in range(5):
        db.execute(f"CREATE TABLE t{table} (id TEXT PRIMARY KEY, data TEXT)")

    def commit():
        db.execute("BEGIN IMMEDIATE")
        for table in range(5):
            db.execute(f"INSERT INTO t{table} VALUES (hex(randomblob(16)), ?)", ("x" * 1300,))
        db.execute("COMMIT")

    return commit


def fleet_write(tracker):
    """A keyed create, edit, comment and report, in turn."""
    lark, rng, serial = Client(tracker, Caller.named("lark")), random.Random(3), count()
    texts, latest = [generate.words(rng, 40) for _ in range(101)], []

    def write():
        n = next(serial)
        text, key = texts[n % len(texts)], {"idempotencyKey": f"bench-{n}"}
        match n % 4:
            case 0:
                latest[:] = [lark.new(text[:60], description=text, **key)]
            case 1:
                lark.save_issue(id=latest[0], priority=2, **key)
            case 2:
                lark.save_comment(issueId=latest[0], body=text, **key)
            case 3:
                lark.post_issue_event(issueId=latest[0], type="action", body=text, **key)

    return write


def opening(home):
    def open_and_read():
        with home.open_tracker() as tracker:
            Client(tracker, Caller.named("lark")).get_issue(id="LOCAL-1")

    return open_and_read
