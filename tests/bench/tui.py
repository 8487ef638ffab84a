"""The terminal UI as a whole process on a pseudo-terminal, timed from key to bytes on screen."""

import os
import random
import re
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

from app.tui.issues.listing import query_of
from app.tui.issues.view import View
from app.tui.live import CLOCK_SECONDS
from store.model.actors import Caller
from store.service.sidecar import Sidecar
from syncclient.connection import Endpoint
from syncclient.replica import Replica
from syncclient.syncing import sync_once
from syncclient.transport import Transport
from tests.bench.harness import Row, p50, p95, timed
from tests.support.pseudo_terminal import MUSTER, OnTerminal

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("LOCAL-0")
Empty().run()
"""
FILTERS = ("timeout cache", "label:api login", "p:low the", "@wren crash")
EDITS = 8
HAS_PROC = Path("/proc").exists()


class Process(OnTerminal):
    def answer(self, keys, pattern, rest=0.03):
        """Milliseconds from the keys until the pattern is drawn."""
        elapsed = timed(lambda: (self.send(keys), self.wait_for(pattern)))
        self.rest(rest)
        return elapsed

    def moves(self, labels):
        """Down through those rows, in bursts at a held key's pace with short pauses between."""
        rng = random.Random(1)
        pauses = (rng.choice([0.03, 0.03, rng.uniform(0.03, 0.2)]) for _ in labels)
        return [self.answer("j", under_cursor(label), next(pauses)) for label in labels]

    def megabytes(self):
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

    def cpu_seconds(self):
        """With its service's."""
        pid = self.child.pid
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        family = [pid, *(child for task in tasks for child in task.read_text().split())]
        stats = [Path(f"/proc/{each}/stat").read_text().split(")")[1].split() for each in family]
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def rows(scale):
    home, unused = pooled_home(scale), pooled_home(scale)
    pairs = [(first_frame(home, EMPTY_APP), first_frame(home, MUSTER)) for _ in range(7)]
    empty, ours = (p50(column) for column in zip(*pairs, strict=True))
    yield Row(f"First frame with rows, {scale.large:,} issues", ours, "ms")
    yield Row("  over an empty Textual app", ours / empty, "×", 2.5)
    # One is left alone on its own store while the other is timed, which saves a minute.
    with closing(Process(unused)) as idle, closing(Process(home)) as tui:
        for each in (idle, tui):
            each.wait_for("live")
            each.rest(1.5)
        began, before = time.monotonic(), idle.cpu_seconds() if HAS_PROC else 0
        yield from latencies(tui, home, "")
        with agents_writing(home, scale.large):
            yield from latencies(tui, home, ", agents writing 20 times a second")
        if HAS_PROC:
            yield Row("Peak memory", tui.megabytes(), "MB", 150)
            idle.rest(began + CLOCK_SECONDS - time.monotonic())  # To include a redrawing of ages.
            share = (idle.cpu_seconds() - before) / (time.monotonic() - began) * 100
            yield Row("Idle, with its service", share, "% core", 1)


def pooled_home(scale):
    """The large store, with a pool that holds all of it."""

    def make(home):
        scale.home(scale.large).folder.rename(home.folder)
        with syncing(home) as (replica, transport):
            sync_once(replica, transport)

    return scale.copy_of(f"pooled-{scale.large}", make)


@contextmanager
def syncing(home):
    with (
        Sidecar(home) as sidecar,
        Transport(Endpoint(*sidecar.endpoint())) as transport,
        Replica(home.client) as replica,
    ):
        yield replica, transport


def first_frame(home, program):
    started = time.perf_counter()
    with closing(Process(home, program=program)) as process:
        process.wait_for(r"LOCAL-\d")
        return (time.perf_counter() - started) * 1000


def latencies(tui, home, conditions):
    keys = listed(home, "is:open", 121)
    moves = tui.moves(keys[1:])
    yield Row(f"Cursor key, p95{conditions}", p95(moves), "ms", 16)
    tui.answer("g", under_cursor(keys[0]), rest=0.3)
    yield Row(f"An edit on screen{conditions}", p50(list(edits(tui))), "ms", 30)
    strokes = list(filtering(tui, home))
    yield Row(f"A filter keystroke{conditions}", p50(strokes), "ms", 50)
    yield Row(f"  p95{conditions}", p95(strokes), "ms")
    arrivals = list(others_writes(tui, home, keys[1]))
    yield Row(f"Another process's write on screen{conditions}", p50(arrivals), "ms", 75)


def listed(home, text, count):
    with Replica(home.client) as replica, replica.reading() as tx:
        query = query_of(tx, View(text))
        query.newest_by = "created_at"
        page = query.page(tx.db, None, count)
        found = tx.db.execute(f"SELECT key FROM issues WHERE {page.text}", page.params)
        return [key.upper() for (key,) in found]


def under_cursor(key):
    return f"▌.{{1,24}}{key} "


def edits(tui):
    for number in range(EDITS):
        name, shown = (("nobody", "Nobody"), ("me", "Me"))[number % 2]
        tui.answer(f"a{name}", f"▌ {shown}", rest=0.2)
        yield tui.answer("\r", f"assignee → {shown}", rest=0.3)


def filtering(tui, home):
    """Only a keystroke that changes the first row can be told from any other redraw."""
    for text in FILTERS:
        tui.send("/")
        typed = [text[:n] for n in range(len(text) + 1)]
        firsts = [listed(home, re.sub(r" \w$", "", f"is:open {each}"), 1) for each in typed]
        tui.rest(0.3)
        for letter, before, after in zip(text, firsts, firsts[1:], strict=False):
            if before == after:
                tui.send(letter)
                tui.rest(0.15)
            else:
                yield tui.answer(letter, under_cursor(*after) if after else "No issue", rest=0.15)
        tui.send("\x03")
        tui.rest(0.3)


def others_writes(tui, home, key):
    with home.open_tracker() as tracker:
        for _ in range(9):
            title = f"Renamed {time.monotonic_ns()}"
            tracker.call(Caller.named("lark"), "save_issue", {"id": key, "title": title})
            yield tui.answer("", title, rest=0.23)


@contextmanager
def agents_writing(home, size):
    stop, rng = threading.Event(), random.Random(1)

    def write():
        with home.open_tracker() as tracker:
            while not stop.wait(1 / 20):
                key = f"LOCAL-{rng.randint(1, size)}"
                call = rng.choice(
                    [
                        ("save_comment", {"issueId": key, "body": "Zzz."}),
                        ("save_issue", {"id": key, "estimate": rng.randint(1, 8)}),
                    ]
                )
                tracker.call(Caller.named("wren"), *call)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
