import json
import socket
import tracemalloc
from contextlib import contextmanager

import httpx
import pytest

from tests.support.crowd import Crowd
from tests.support.serving import envelope, eventually, serving_apart

MEGABYTE = 1_000_000


def test_sixteen_writers_and_fifty_subscribers(home, tracker):
    with serving_apart(home) as served:
        crowd = Crowd([served], served.token("worker"))
        heard = crowd.run(writers=16, each=12, subscribers=50)
    crowd.check(tracker, heard)
    assert (len(crowd.written), len(heard), crowd.retries) == (16 * 12, 50, {})


@contextmanager
def stalled(served, path, body):
    """A client that asks, and then reads nothing until told to."""
    small_window = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)]
    transport = httpx.HTTPTransport(socket_options=small_window, verify=False)
    headers = {**served.http.headers, "accept": "application/x-ndjson"}
    with (
        httpx.Client(transport=transport, timeout=60) as http,
        http.stream("POST", served.url + path, json=body, headers=headers) as response,
    ):
        yield map(json.loads, response.iter_lines())


@pytest.fixture
def memory_held():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()


def write_a_megabyte(lark):
    lark.new(description="." * MEGABYTE)


def log_can_be_recycled(tracker):
    """Not so while any reader holds a transaction open."""
    _, logged, moved = next(tracker.db.execute("PRAGMA wal_checkpoint"))
    return logged == moved >= 0


def test_a_stalled_subscriber_holds_little_and_misses_nothing(served, lark, tracker, memory_held):
    with (
        stalled(served, "/operator/v1/tail", served.subscribe(limit=1)) as slow,
        served.tail(served.subscribe()) as quick,
    ):
        next(quick)
        before = memory_held()
        for n in range(1, 31):
            write_a_megabyte(lark)
            assert next(quick)["result"]["lastSyncId"] == n
        assert memory_held() - before < 16 * MEGABYTE
        eventually(lambda: log_can_be_recycled(tracker))
        assert [next(slow)["result"]["lastSyncId"] for _ in range(31)] == list(range(31))


def test_a_stalled_bootstrap_holds_no_transaction_and_stays_whole(
    served, lark, tracker, memory_held
):
    for _ in range(20):
        write_a_megabyte(lark)
    before = memory_held()
    everything = envelope({"action": "bootstrap", "type": "full", "projects": ["*"]})
    with stalled(served, "/operator/v1/dispatch", everything) as lines:
        lark.new("After the bootstrap began")
        eventually(lambda: log_can_be_recycled(tracker))
        assert served.service.bootstraps.taken == 1
        assert memory_held() - before < 5 * MEGABYTE
        *models, metadata = lines
    assert [line["modelName"] for line in models].count("issue") == metadata["lastSyncId"] == 20
    with stalled(served, "/operator/v1/dispatch", everything):
        pass
    eventually(lambda: served.service.bootstraps.taken == 0)
