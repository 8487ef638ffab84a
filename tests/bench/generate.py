"""Made-up work with the proportions of real work. The same seed gives the same issues."""

import random
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate, islice, product
from typing import NamedTuple
from zlib import crc32

from store.journal.commit import Request
from store.journal.tracker import Tracker
from store.model import times
from store.model.actors import Caller
from store.model.ids import derived_id
from store.model.records import Comment, Issue, IssueStatus, Project, Team, User
from tests.support.calling import Client, FakeClock

LABELS = ("bug", "feature", "api", "ui", "docs", "chore", "perf", "security")
WORKERS = ("lark", "wren", "finch", "heron", "robin", "swift", "tern", "owl")
PROJECTS = 10
COMMIT_ISSUES = 1_000

_TERMS = (
    "the to a of and in is for on with when that it not after from fails error test add fix "
    "request cache timeout retry parser login queue index build deploy config token search "
    "upload worker schema migration socket render export import latency crash memory"
)
_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
_COINED = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)][::17]
VOCABULARY = [*_TERMS.split(), *random.Random(0).sample(_COINED, 20_000)]
"""Commonest first. A word's frequency falls with its rank, as in real text."""
_WEIGHTS = list(accumulate(1 / (rank + 3) for rank in range(len(VOCABULARY))))


class Item(NamedTuple):
    """An issue in plain terms, for filling Muster, a peer or an import file alike."""

    number: int
    title: str
    description: str
    state: str
    priority: int
    labels: list[str]
    project: str
    assignee: str | None
    blocked_by: int | None
    comments: list[str]
    created: datetime


def words(rng, count):
    return " ".join(rng.choices(VOCABULARY, cum_weights=_WEIGHTS, k=count))


def in_chinese(text):
    """Each word as two of 3,000 characters, with no space between."""
    sums = (crc32(word.encode()) for word in text.lower().split())
    return "".join(chr(0x4E00 + n % 3000) + chr(0x4E00 + n // 3000 % 3000) for n in sums)


def items(count, seed=1, closed=0.6, projects=PROJECTS, script=None):
    written = in_chinese if script == "chinese" else str
    rng, start = random.Random(seed), datetime.now(UTC) - timedelta(days=365)
    for number in range(1, count + 1):
        open_state = rng.choice(("Backlog", "Todo", "Todo", "In Progress"))
        yield Item(
            number=number,
            title=written(words(rng, rng.randint(4, 10)).capitalize()),
            description="\n\n".join(written(words(rng, 30)) for _ in range(rng.randint(0, 4))),
            state="Done" if rng.random() < closed else open_state,
            priority=rng.choice((0, 1, 2, 2, 3, 3, 3, 4)),
            labels=rng.sample(LABELS, rng.randint(0, 2)),
            project=f"Project {rng.randrange(projects)}",
            assignee=rng.choice(WORKERS) if rng.random() < 0.4 else None,
            blocked_by=number - 1 if number % 10 == 0 else None,
            comments=[written(words(rng, 25)) for _ in range(rng.choice((0, 0, 0, 1, 1)))],
            created=start + timedelta(days=364 * number / count),
        )


def fill(home, count, **shape):
    """Issues LOCAL-1 to LOCAL-`count`, journalled in bulk as an import's are."""
    with home.open_tracker() as tracker:
        _set_up(tracker, shape.get("projects", PROJECTS))
        every = items(count, **shape)
        while chunk := list(islice(every, COMMIT_ISSUES)):
            tracker.write(Caller.named("lead"), Request("import"), partial(_add, chunk))
        with tracker.db.writing():
            tracker.db.execute("INSERT INTO counters (name, value) VALUES ('LOCAL', ?)", (count,))


def _set_up(tracker, projects):
    lead = Client(tracker, Caller.named("lead"))
    for label in LABELS:
        lead.create_issue_label(name=label)
    for number in range(projects):
        worker = Client(tracker, Caller.named(WORKERS[number % len(WORKERS)]))
        worker.save_project(name=f"Project {number}", lead="me")
    for name in WORKERS[projects:]:
        Client(tracker, Caller.named(name)).save_project(id="Project 0", lead="me")


def _add(chunk, tx):
    named = {each.name: each for kind in (IssueStatus, Project, User) for each in tx.find(kind)}
    team, issues, comments = tx.find(Team)[0], {}, []
    for item in chunk:
        at, status = times.stamp(item.created), named[item.state]
        written = {"created_at": at, "updated_at": at, "created_by_actor": tx.actor}
        issue = issues[item.number] = Issue(
            id=derived_id("issue", str(item.number)),
            identifier=f"LOCAL-{item.number}",
            title=item.title,
            description=item.description,
            team_id=team.id,
            project_id=named[item.project].id,
            status_id=status.id,
            status_type=status.type,
            stage=status.stage or "reported",
            priority=item.priority,
            labels=item.labels,
            assignee_id=item.assignee and named[item.assignee].id,
            creator_id=named["lark"].id,
            **written,
        )
        if blocker := issues.get(item.blocked_by):
            issue.blocked_by, blocker.blocks = [blocker.id], [issue.id]
        comments += [
            Comment(id=tx.new_id(), issue_id=issue.id, body=b, user_id=issue.creator_id, **written)
            for b in item.comments
        ]
    tx.add(*issues.values(), *comments)


def work_for(home, days):
    """Fleet volume through the real tools: 60 issues a day, in 600 commits."""
    rng, clock = random.Random(2), FakeClock(datetime.now(UTC) - timedelta(days=days))
    with Tracker(home.open_database(), clock) as tracker:
        tracker.db.execute("PRAGMA synchronous = OFF")  # For making it, not for measuring it.
        _set_up(tracker, PROJECTS)
        owner = Client(tracker, Caller.named("owner"))
        for item in items(days * 60):
            worker = Client(tracker, Caller.named(rng.choice(WORKERS)))
            _work_on(item, worker, owner, rng)
            clock.advance(minutes=23)


def _work_on(item, worker, owner, rng):
    fields = {
        name: getattr(item, name) for name in ("description", "priority", "labels", "project")
    }
    key = worker.new(item.title, idempotencyKey=f"new-{item.number}", **fields)
    on = {"issueId": key}
    worker.save_lease(**on)
    run = worker.save_run(**on, branch=key.lower())
    worker.post_issue_event(**on, type="ack", idempotencyKey=f"ack-{key}")
    worker.save_comment(**on, body=words(rng, 60), idempotencyKey=f"note-{key}")
    worker.post_issue_event(**on, type="action", body=words(rng, 30))
    worker.save_run(id=run["id"], status="succeeded", tokens=90_000, costUsd=1.25)
    worker.save_lease(**on, release=True)
    if item.state == "Done":
        worker.post_issue_event(**on, type="result", stage="landed", body=words(rng, 40))
        owner.save_issue(id=key, state="Done", idempotencyKey=f"done-{key}")
    else:
        worker.save_comment(**on, body=words(rng, 30), idempotencyKey=f"more-{key}")
        worker.save_issue(id=key, state="Todo", idempotencyKey=f"back-{key}")
