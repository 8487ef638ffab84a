"""Calls over HTTP, subscribers, and what a service costs while nothing happens."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from tests.bench.harness import Row, interleaved, p50, p95, samples
from tests.bench.listening import listening
from tests.bench.writes import fleet_write
from tests.support.serving import bearer, serving_apart


def rows(scale):
    home = scale.home(scale.small)
    with serving_apart(home) as served, home.open_tracker() as tracker:
        yield from calls(served, scale.small)
        yield Row("Creates over HTTP, 16 writers at once", throughput([served], 16), "/s")

        write, alone, watched = fleet_write(tracker), [], []
        for _ in range(3):
            alone += samples(write, 400)
            with listening([served], 10):
                watched += samples(write, 400)
        ratio = p95(watched) / p95(alone)
        yield Row("A write with 10 subscribers waiting, p95, over none", ratio, "×", 1.25)

        lag = delivery_lag([served], 50, tracker, write)
        yield Row("Another process's commit at 50 subscribers, p95", p95(lag), "ms")
        if Path("/proc/self/schedstat").exists():
            with listening([served], 1):
                yield Row("An idle service with a subscriber, of a core", idle(served.pid), "%", 1)


class Caller:
    """The standard library's client, which adds least of its own to a timing."""

    def __init__(self, served, token):
        self.connection = HTTPConnection(urlsplit(served.url).netloc)
        self.headers = bearer(token)

    def post(self, path, body, status):
        self.connection.request("POST", path, json.dumps(body).encode(), self.headers)
        response = self.connection.getresponse()
        text = response.read()
        assert response.status == status, text

    def __call__(self, tool, **arguments):
        self.post("/v1/tracker/call", {"tool": tool, "arguments": arguments}, 200)

    def close(self):
        self.connection.close()


def calls(served, issues):
    rng, serial = random.Random(1), count()
    with closing(Caller(served, served.token("worker"))) as call:
        empty, read, write, listing = interleaved(
            lambda: call.post("/nothing", {}, 404),
            lambda: call("get_issue", id=f"LOCAL-{rng.randint(1, issues)}"),
            lambda: call("save_issue", title="Over HTTP", idempotencyKey=f"k{next(serial)}"),
            lambda: call("list_issues"),
            count=1000,
        )
    yield Row("An empty HTTP call, p95", p95(empty), "ms")
    yield Row("get_issue over HTTP, p95, beyond that", p95(read) - p95(empty), "ms", 1.5)
    yield Row("save_issue over HTTP, p95, beyond that", p95(write) - p95(empty), "ms", 1.5)
    yield Row("A page of 50 issues over HTTP, median", p50(listing), "ms", 4)


def throughput(services, writers, total=3200):
    token = services[0].token("worker")

    def write(writer):
        with closing(Caller(services[writer % len(services)], token)) as call:
            for n in range(total // writers):
                call("save_issue", title=f"At once {n}", idempotencyKey=f"crowd-{writer}-{n}")

    started = time.perf_counter()
    with ThreadPoolExecutor(writers) as threads:
        list(threads.map(write, range(writers)))
    return total / (time.perf_counter() - started)


def delivery_lag(services, subscribers, tracker, write, commits=100):
    """From just before each write, at uneven times so that no poll is in step with them."""
    rng, started = random.Random(2), {}
    with listening(services, subscribers) as delays:
        for _ in range(commits):
            time.sleep(0.03 + rng.random() * 0.03)
            at = time.monotonic()
            write()
            started[tracker.head().sync_id] = at
        return delays(started)


def idle(pid, seconds=10):
    def nanoseconds():
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads)

    time.sleep(2)
    before = nanoseconds()
    time.sleep(seconds)
    return (nanoseconds() - before) / 1e9 / seconds * 100
