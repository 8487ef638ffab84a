"""Screens 2 to 7 of the terminal UI, each far fuller than usual, while agents write."""

from contextlib import closing
from functools import partial
from itertools import islice

from app.tui.cycles import members
from app.tui.drift.cases import case_rows, key_of
from app.tui.mailbox import look as mailbox
from app.tui.releases import look as releases
from store.journal.commit import Request
from store.model import times
from store.model.actors import Caller
from store.model.records import Issue, Project
from store.model.workflow import Ask, Lease, Release
from store.tools import lookup, ready
from store.tools.drift import ListDrift
from store.tools.releases import Shipped, record_releases
from syncclient.replica import Edit, Replica
from syncclient.syncing import sync_once
from tests.bench.harness import Row, p50, p95
from tests.bench.tui import (
    EDITS,
    Process,
    agents_writing,
    edits,
    first_frame,
    others_writes,
    pooled_home,
    syncing,
    under_cursor,
)
from tests.support.calling import Client

ASKS, RUNS, STALE_LEASES, CONFLICTS, VERSIONS, PLANNED = 1_000, 50, 100, 200, 300, 300
MOVES = 61
DEMO = "from app.cli.main import main; main(['demo'])"
PROJECT = "Project 0"


def rows(scale):
    opened = [demo_opening(scale.empty_home()) for _ in range(3)]
    yield Row("`muster demo`, until its issues show", p50(opened), "ms", 2_000)
    home = pooled_home(scale)
    crowd(home, scale.large)
    yield from rows_of(home, scale.large)


def demo_opening(home):
    home.folder.mkdir(parents=True)
    # The process is killed, so its throwaway store is put where it will be cleared away.
    program = f"import tempfile; tempfile.tempdir = {str(home.folder)!r}; {DEMO}"
    return first_frame(home, program)


def crowd(home, size):
    """Fill every screen, and the pool. In a small store there is less of everything."""
    with home.open_tracker() as tracker:
        tracker.db.execute("PRAGMA synchronous = OFF")
        lead, lark = (Client(tracker, Caller.named(name)) for name in ("lead", "lark"))
        with tracker.reading(lead.caller) as tx:
            project = tx.first(Project, "name = ?", PROJECT.lower())
            inside = open_keys(tx, "home = ?", project.id)[: 2 * PLANNED]
            others = iter(open_keys(tx, "home <> ?", project.id))
        for number, key in enumerate(inside):
            lead.save_issue(id=key, cycle=("current", "next")[number % 2])
        landed = list(islice(others, ASKS))
        for key in landed:
            lark.post_issue_event(issueId=key, type="result", stage="landed", body="It works.")
        stale = list(islice(others, STALE_LEASES))
        tracker.write(lark.caller, Request("lease"), partial(lease_in_the_past, stale))
        for number, key in enumerate(islice(others, RUNS)):
            worker = Client(tracker, Caller.named(f"worker{number}"))
            worker.save_lease(issueId=key, ttlMinutes=600)
            worker.save_run(issueId=key)
        versions = [version(number, size, landed) for number in range(VERSIONS)]
        tracker.write(
            lead.caller, Request("sync"), lambda tx: record_releases(tx, "app", "main", versions)
        )
    with syncing(home) as (replica, transport):
        sync_once(replica, transport)
        replica.edit_all(
            Edit("save_issue", {"id": key, "estimate": 21}, {"estimate": 13})
            for key in islice(others, CONFLICTS)
        )
        sync_once(replica, transport)


def lease_in_the_past(keys, tx):
    then = times.shifted(tx.now, hours=-1)
    held = {"holder": tx.actor.key, "actor": tx.actor, "acquired_at": then, "expires_at": then}
    tx.add(*(Lease(id=lookup.issue(tx, key).id, **held) for key in keys))


def open_keys(tx, scope, project_id):
    query = f"SELECT key FROM issues WHERE open = 1 AND {scope} LIMIT 2000"
    return [key.upper() for (key,) in tx.db.execute(query, (project_id,))]


def version(number, size, landed):
    keys = [f"LOCAL-{(number * 40 + n) % size + 1}" for n in range(40)]
    date = times.shifted(times.now(), days=number - VERSIONS)
    name = f"v1.{number}.0"
    shipped = {"version": name, "tag": name, "commit": "a" * 40, "date_kind": "tag"}
    return Shipped(**shipped, date=date, keys=[landed[number % len(landed)], *keys])


def listed(home):
    """Each screen's key, and what its first rows are called."""
    with Replica(home.client) as replica:
        refused = replica.entries(["refused"], MOVES)
        with replica.reading() as tx:

            def named(kind, outline, field="identifier"):
                ids = [each for each in outline if isinstance(each, str)][:MOVES]
                return [getattr(each, field) for each in tx.find_many(kind, ids)]

            project = tx.first(Project, "name = ?", PROJECT.lower())
            stale = [key_of("staleLeases", each) for each in ListDrift().run(tx)["staleLeases"]]
            return {
                "Mailbox": ("2", named(Ask, mailbox.outline(tx))),
                "Ready": ("3", [e.issue.identifier for e in islice(ready.queue(tx, None), MOVES)]),
                "Cycles": ("4", named(Issue, members.outline(tx, project, "current", {}))),
                "Drift": ("5", [r.value.issue.identifier for r in case_rows(tx, stale[:MOVES])]),
                "Releases": ("6", named(Release, releases.release_ids(tx), "version")),
                "Outbox": ("7", named(Issue, [entry.issue_id for entry in refused])),
            }


def rows_of(home, size):
    screens = listed(home)
    with closing(Process(home)) as tui:
        tui.wait_for("live")
        tui.rest(2)
        with agents_writing(home, size):
            for name, (key, labels) in screens.items():
                yield from screen_rows(tui, home, f"{name}, {size:,} issues", key, labels)
        yield Row("Peak memory, having opened every screen", tui.megabytes(), "MB", 150)


def screen_rows(tui, home, title, key, labels):
    first = under_cursor(labels[0])
    yield Row(f"{title}: first opening", tui.answer(key, first, rest=0.5), "ms")
    yield Row("  cursor key, p95", p95(tui.moves(labels[1:])), "ms", 16)
    tui.answer("g", first, rest=0.3)
    if key != "6":
        arrivals = list(others_writes(tui, home, labels[0]))
        yield Row("  another process's write on screen", p50(arrivals), "ms", 75)
    if key == "2":
        made = [tui.answer("y", f"{label}: it works", rest=0.3) for label in labels[:EDITS]]
    elif key == "7":
        made = [tui.answer("m", "queued again", rest=0.3) for _ in range(EDITS)]
    else:
        tui.send("l" if key == "6" else "")
        made = list(edits(tui))
    yield Row("  an edit on screen", p50(made), "ms", 30)
    tui.rest(6 if key == "2" else 0)  # Answers wait before they go, and hold up what follows.
