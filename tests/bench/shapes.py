"""Every tool, on stores of shapes that nothing was tuned to. Only the worst of each is shown."""

import random
import time
from datetime import UTC, datetime
from functools import partial

from store.journal.tracker import Tracker
from store.model.actors import Caller
from tests.bench import generate
from tests.bench.harness import Row
from tests.bench.tour import Tour
from tests.support.calling import Client, FakeClock

KEY, PROJECT = "LOCAL-1", "Project 3"
BASE_ISSUES = 1_000
SLOWEST = 2


class Shaping:
    """A store being bent into a shape, through the real tools."""

    def __init__(self, home):
        self.clock = FakeClock(datetime.now(UTC))
        self.tracker = Tracker(home.open_database(), self.clock)
        self.tracker.db.execute("PRAGMA synchronous = OFF")  # Only CPU time is counted.
        self.lead, self.owner = (Client(self.tracker, Caller.named(n)) for n in ("lead", "owner"))
        self.text = partial(generate.words, random.Random(4))
        self.rows = []

    def repeat(self, what, step, times):
        """The last steps must cost what the first did."""
        costs = [_cpu(partial(step, number)) for number in range(times)]
        tenth = max(1, times // 10)
        growth = sum(costs[-tenth:]) / sum(costs[:tenth])
        self.rows.append(Row(f"  {what}, the last tenth over the first", growth, "×", 2))

    def once(self, what, action):
        self.rows.append(Row(f"  {what}", _cpu(action), "ms"))


def long_thread(it, size):
    it.repeat("commenting", lambda _: it.lead.save_comment(issueId=KEY, body=it.text(40)), size)
    it.once("moving it to another project", lambda: it.lead.save_issue(id=KEY, project="Project 9"))
    it.lead.save_issue(id=KEY, project=PROJECT)


def blocker_chains(it, size):
    """One grows at its end and one at its start. Both are urgent, so they head the queue."""
    end, start = [KEY], [it.lead.new(blockedBy=[KEY])]

    def prepend(_):
        start.append(it.lead.new(priority=1, blockedBy=[KEY]))
        it.lead.save_issue(id=start[-1], blocks=[start[-2]])
        it.lead.save_issue(id=start[-2], removeBlockedBy=[KEY])

    it.repeat("at the end", lambda _: end.append(it.lead.new(priority=1, blockedBy=end[-1:])), size)
    it.repeat("at the start", prepend, size)
    it.once("joining them", lambda: it.lead.save_issue(id=end[-1], blocks=start[-1:]))


def blocked_epic(it, size):
    it.lead.save_issue(id=KEY, blockedBy=[it.lead.new()])
    it.repeat("adding one", lambda _: it.lead.new(priority=1, project=PROJECT, parentId=KEY), size)


def common_blocker(it, size):
    it.repeat("adding one", lambda _: it.lead.new(priority=1, blockedBy=[KEY]), size)


def long_descriptions(it, size):
    texts = [it.text(20_000)[:100_000] for _ in range(2)]
    it.repeat("filing one", lambda n: it.lead.new(priority=1, description=texts[n % 2]), size)
    it.repeat("rewriting one", lambda n: it.lead.save_issue(id=KEY, description=texts[n % 2]), 100)


def full_cycle(it, size):
    it.repeat("planning one", lambda _: it.lead.new(project=PROJECT, cycle="current"), size)
    it.clock.advance(days=8)
    it.once("rolling over", it.lead.list_teams)


def full_mailbox(it, size):
    def ask_and_wake(_):
        it.lead.post_issue_ask(issueId=KEY, purpose="decision", body=it.text(20))
        it.owner.save_comment(issueId=KEY, body=it.text(20))

    it.repeat("adding one of each", ask_and_wake, size)


def shapes(scale):
    """Each one's name, its home, and what is then done to it."""
    many, some, few = scale.small // 2, scale.small // 5, scale.small // 50
    base = partial(scale.home, BASE_ISSUES)
    yield f"{BASE_ISSUES:,} issues", base, None
    yield f"{scale.large:,} issues", partial(scale.home, scale.large), None
    days = scale.days // 3
    yield f"{days} days of fleet volume", partial(scale.fleet_home, days), None
    skewed = partial(scale.home, scale.large // 2, closed=0.95, projects=200)
    yield f"{scale.large // 2:,} issues in 200 projects, 95% closed", skewed, None
    for name, bend, size in (
        ("One issue with {:,} comments", long_thread, many),
        ("Two chains of {:,} blockers", blocker_chains, some),
        ("A blocked epic with {:,} sub-issues", blocked_epic, some),
        ("One issue that blocks {:,}", common_blocker, some),
        ("{:,} descriptions of 100 KB", long_descriptions, few),
        ("A cycle of {:,} issues", full_cycle, many),
        ("{:,} asks on one issue, and as many wakes", full_mailbox, some),
    ):
        yield name.format(size), base, partial(bend, size=size)


def toured(make_home, bend):
    home = make_home()
    shaping = Shaping(home)
    with shaping.tracker as tracker:
        shaping.owner.save_issue(id=KEY, state="Todo", project=PROJECT)
        if bend:
            bend(shaping)
        tour = Tour(home, tracker)
        tour.around(KEY, PROJECT)
    return shaping.rows, tour


def rows(scale):
    for name, make_home, bend in shapes(scale):
        made, tour = toured(make_home, bend)
        times = sorted(cost.milliseconds for cost in tour.tools.values())
        yield Row(f"{name}: the median call, in CPU time", times[len(times) // 2], "ms")
        yield from made
        for costs, shown in ((tour.tools, SLOWEST), (tour.commands, 1)):
            for call in sorted(costs, key=costs.get, reverse=True)[:shown]:
                yield Row(f"  {call}", costs[call].milliseconds, "ms")
        call = max(tour.tools, key=lambda each: tour.tools[each].kilobytes)
        yield Row(f"  the longest answer: {call}", tour.tools[call].kilobytes, "KB")


def _cpu(action):
    started = time.process_time()
    action()
    return (time.process_time() - started) * 1000
