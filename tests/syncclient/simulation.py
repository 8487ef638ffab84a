"""One store, three clients and an agent, with every fault that the seed can think of."""

import random
import re
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

from store.model import wire
from store.model.actors import Caller, device
from store.model.records import Comment, Issue
from store.model.refusals import Refusal, Unavailable
from syncclient import pulling, pushing
from syncclient.entry import PENDING
from syncclient.replica import Replica
from syncclient.syncing import sync_once
from tests.support.calling import Client
from tests.support.syncing import Direct, backup_of, freshly_bootstrapped, put_back, rows_of


class Weather(NamedTuple):
    steps: int
    faults: float
    """Scales the chance of each crash and each fault of the network."""
    widening: float
    """The weight of `widen` among a client's steps."""
    interleaving: float
    """The chance that something happens elsewhere between one request and the next."""
    rewording: float
    """The chance that the agent's write is to a comment, whose text a pool fetches late."""


MIXED = Weather(steps=45, faults=1, widening=0, interleaving=0.15, rewording=0.2)
RACING = Weather(steps=8, faults=0.25, widening=20, interleaving=0.7, rewording=0.4)
"""Replies are newer than the pool that they are merged into, which is too rare in `MIXED`."""


class Crash(BaseException):
    """The process dies here. A replica keeps nothing in memory, so the next call is a restart."""


class FaultyNetwork(Direct):
    def __init__(self, world, caller):
        super().__init__(world.tracker, caller)
        self.world = world

    def carry(self, request):
        world = self.world
        if world.fails(0.04):
            raise Unavailable("the request was lost")
        if world.fails(0.04):
            world.in_flight.append(request)
            raise Unavailable("the request is late, and may arrive at any time")
        if world.fails(0.04):
            with suppress(Refusal):
                request()
        try:
            return request()
        finally:
            if world.happens(world.weather.interleaving):
                world.meanwhile()
            if world.fails(0.06):
                raise Unavailable("the reply was lost")

    def bootstrap(self, command):
        for chunk in super().bootstrap(command):
            if self.world.fails(0.01):
                return
            yield chunk


class Machine(Replica):
    """A client that may crash on either side of any local commit, and watches its own screen."""

    def __init__(self, world, caller, skew):
        self.world, self.edits, self.late_page = world, [], None
        self.shown, self.excuse = {}, None
        super().__init__(None, lambda: world.tracker.clock() + skew)
        self.remote = FaultyNetwork(world, caller)

    @contextmanager
    def changing(self):
        with super().changing() as state:
            yield state
            if self.world.fails(0.02):
                raise Crash
        self.watch_for_flashbacks()
        self.watch_for_the_future()
        if self.world.fails(0.02):
            raise Crash

    def watch_for_flashbacks(self):
        """Every text is written once, so one that shows again after another has come back."""
        state, stuck = self.state(), [entry.key for entry in self.entries(["refused", "held"])]
        excuse = stuck, self.world.swaps and state.epoch
        if excuse != self.excuse:
            self.shown, self.excuse = {}, excuse
        with self.reading() as tx:
            texts = [(issue.id, issue.title) for issue in tx.find(Issue)]
            texts += [(each.id, each.body) for each in tx.find(Comment) if each.body]
            for issue in tx.find(Issue):
                lines = issue.description.split()
                assert len(lines) == len(set(lines)), f"an edit shows twice: {lines}"
        for record_id, text in texts:
            seen = self.shown.setdefault(record_id, [text])
            assert text not in seen[:-1], f"{text} flashed back after {seen}"
            if text != seen[-1]:
                seen.append(text)

    def watch_for_the_future(self):
        """A record newer than the cursor would be rolled back by the commits still to come."""
        with self.reading() as tx:
            held = tx.db.execute("SELECT data FROM issues UNION ALL SELECT data FROM comments")
            for text in texts_in(list(held)):
                commit = self.world.commit_of.get(text, 0)
                assert commit <= tx.head.sync_id, f"{text} came before its commit, {commit}"


class World:
    def __init__(self, tracker, seed):
        self.tracker, self.random = tracker, random.Random(seed)
        self.weather = RACING if seed % 4 == 2 else MIXED
        self.commit_of = {}
        """Each text that the agent wrote → the commit that holds it."""
        self.is_faulty, self.is_meddling = False, False
        self.in_flight, self.backups, self.swaps = [], [], 0
        self.serial = count()
        self.agent = Client(tracker, Caller.named("lark"))
        self.projects = [self.agent.save_project(name=name)["id"] for name in ("Site", "App")]
        self.issues = [
            self.agent.save_issue(title=self.text(), project=p)["id"]
            for p in (*self.projects, None)
        ]
        self.comment = self.agent.save_comment(issueId=self.issues[0], body=self.text())["id"]
        callers = (Caller.named("owner"), Caller.named("owner"), Caller.of(device("phone")))
        skews = (0, 86_400, -86_400)
        self.machines = [Machine(self, *each) for each in zip(callers, skews, strict=True)]
        for machine in self.machines:
            sync_once(machine, machine.remote, hydrate=False)

    def happens(self, chance):
        return self.is_faulty and self.random.random() < chance

    def fails(self, chance):
        return self.happens(chance * self.weather.faults)

    def text(self):
        return f"text{next(self.serial)}x"

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def run(self):
        self.is_faulty = True
        for _ in range(self.weather.steps):
            machine = self.random.choice(self.machines)
            step = self.pick(
                {
                    self.edit: 8,
                    self.sync: 8,
                    self.tail: 3,
                    self.resolve: 2,
                    self.regroup: 0.7,
                    self.backlog: 0.2,
                    self.widen: self.weather.widening,
                }
            )
            with suppress(Crash, Unavailable):
                step(machine)
            if self.happens(0.4):
                self.meanwhile()
        self.is_faulty = False
        while self.in_flight:
            self.deliver_late()
        for machine in self.machines * 2:
            sync_once(machine, machine.remote)
        self.check_groups()
        for machine in self.machines:
            self.check(machine)
            machine.close()

    # What a client does

    def an_edit(self):
        issue, text = self.random.choice(self.issues), self.text()
        return self.random.choice(
            [
                ("save_issue", {"title": self.text(), "description": text, "parentId": issue}),
                ("save_issue", {"id": issue, "title": text}),
                ("save_issue", {"id": issue, "title": text}),
                ("save_issue", {"id": issue, "patch": [{"op": "append", "text": f"\n{text}"}]}),
                (
                    "save_issue",
                    {"id": issue, "project": self.random.choice([*self.projects, None])},
                ),
                ("save_issue", {"id": issue, "blocks": [self.random.choice(self.issues)]}),
                ("save_issue", {"id": issue, "state": self.random.choice(["Done", "Todo"])}),
                ("save_comment", {"issueId": issue, "body": text}),
            ]
        )

    def edit(self, machine):
        with suppress(Refusal):
            entry = machine.edit(*self.an_edit())
            machine.edits.append(entry.seq)
            if entry.placeholder:
                self.issues.append(entry.record_id)

    def backlog(self, machine):
        for _ in range(pushing.SHORTEST_RUN + 2):
            self.edit(machine)

    def sync(self, machine):
        step = self.pick(
            {
                sync_once: 3,
                pushing.push_some: 3,
                pulling.catch_up: 2,
                pulling.hydrate_some: 1,
                pulling.rebuild: 0.3,
            }
        )
        step(machine, machine.remote)

    def tail(self, machine):
        """A live page that arrives late, perhaps after another process has synced the pool."""
        if late := machine.late_page:
            machine.late_page = None
            pulling.apply(machine, *late)
        base = machine.state()
        page = machine.remote.dispatch(pulling.subscription(base, wait=False), wire.Page)
        if isinstance(page, wire.Deltas):
            machine.late_page = base, page.commits

    def resolve(self, machine):
        if stuck := machine.entries(["refused", "held"]):
            seq = self.random.choice(stuck).seq
            with suppress(Refusal):
                if self.happens(0.7):
                    machine.retry(seq)
                else:
                    machine.edits = [each for each in machine.edits if each != seq]
                    machine.discard(seq)

    def regroup(self, machine):
        groups = self.random.sample([*self.projects, "unprojected"], self.random.randint(0, 2))
        machine.choose_groups(groups or None)

    def widen(self, machine):
        """Take up more groups and then their text, while the store moves on."""
        every = self.random.sample([*self.projects, "unprojected"], 3)
        for groups in (every[:1], every):
            machine.choose_groups(groups)
            pulling.catch_up(machine, machine.remote)
        pulling.hydrate_some(machine, machine.remote)

    # What happens elsewhere

    def meanwhile(self):
        if not self.is_meddling:
            self.is_meddling = True
            self.pick(
                {self.agent_writes: 10, self.deliver_late: 3, self.time_passes: 1, self.swap: 0.6}
            )()
            self.is_meddling = False

    def agent_writes(self):
        own_comment = ("save_comment", {"id": self.comment, "body": self.text()})
        write = own_comment if self.happens(self.weather.rewording) else self.an_edit()
        with suppress(Refusal):
            self.tracker.call(self.agent.caller, *write)
            self.commit_of |= dict.fromkeys(texts_in(write), self.tracker.head().sync_id)

    def deliver_late(self):
        if self.in_flight:
            with suppress(Refusal):
                self.in_flight.pop(self.random.randrange(len(self.in_flight)))()

    def time_passes(self):
        self.tracker.clock.advance(minutes=self.random.choice([-5, 1, 90]))

    def swap(self):
        if self.backups:
            self.swaps += 1
            put_back(self.tracker, self.backups.pop(), new_id=self.happens(0.5))
        else:
            self.backups.append(backup_of(self.tracker))

    # What must hold at the end

    def check_groups(self):
        """Asked of the store, since a fresh bootstrap would repeat its mistake."""
        with self.tracker.db.reading():
            for table, link in (("comments", "target_id"), ("events", "issue_id")):
                astray = f"""SELECT 1 FROM {table} AS child JOIN issues ON issues.id = child.{link}
                    WHERE child.home <> issues.home"""
                assert not self.tracker.db.value(astray), f"an issue left its {table} behind"

    def check(self, machine):
        assert not machine.entries(PENDING), "the queue did not drain"
        assert rows_of(machine) == freshly_bootstrapped(self.tracker, machine.state().chosen)
        with machine.reading() as tx:
            assert all(tx.get(Issue, each.issue_id) for each in tx.find(Comment)), "left behind"
        writer = Client(self.tracker, machine.remote.caller)
        with self.tracker.reading(writer.caller) as tx:
            stored = [word for issue in tx.find(Issue) for word in issue.description.split()]
            stored += [comment.body for comment in tx.find(Comment)]
        assert len(stored) == len(set(stored)), "an edit had two effects"
        for entry in map(machine.entry, machine.edits):
            receipt = writer.get_write_receipt(idempotencyKey=entry.key)
            if entry.state == "retired":
                assert receipt["state"] == "applied", f"edit {entry.seq} was lost"
                assert lasting_text(entry.arguments) in (None, *stored)
            else:
                assert entry.message and receipt["state"] != "applied", f"edit {entry.seq} did land"


def texts_in(value):
    return re.findall(r"text\d+x", str(value))


def lasting_text(arguments):
    """What the edit wrote that nothing in the simulation overwrites."""
    appended = arguments["patch"][0]["text"].strip() if "patch" in arguments else None
    return appended or arguments.get("body") or arguments.get("description")
