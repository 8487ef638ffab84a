"""Several services on one PostgreSQL, each with a folder of its own."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256

import pytest

from store.home import Home
from tests.support.crowd import Crowd
from tests.support.serving import eventually, serving, serving_apart


@pytest.fixture
def dialect():
    return "postgres"


@pytest.fixture
def another(home, clock, tmp_path):
    with serving(Home(tmp_path / "another", home.database_url), clock=clock) as served:
        yield served


def test_a_killed_service_and_a_restarted_database_lose_and_double_nothing(
    home, tracker, cluster, tmp_path
):
    def calamity():
        os.kill(services[0].pid, signal.SIGKILL)
        cluster.stop()
        try:
            crowd.may_finish.set()
            eventually(lambda: crowd.retries["unavailable"])
        finally:
            cluster.start()

    with ExitStack() as stack:
        homes = [Home(tmp_path / name, home.database_url) for name in "abc"]
        services = [stack.enter_context(serving_apart(each)) for each in homes]
        crowd = Crowd(services, services[0].token("worker"))
        heard = crowd.run(writers=32, each=8, subscribers=100, midway=calamity)
    crowd.check(tracker, heard)
    assert (len(crowd.written), len(heard)) == (32 * 8, 100)
    assert crowd.retries["no reply"] and crowd.retries["tail"]


def test_a_service_catches_up_after_losing_its_listener(served, cluster, lark):
    with served.tail(served.subscribe()) as messages:
        next(messages)
        lark.new("Heard")
        next(messages)
        listeners = "FROM pg_stat_activity WHERE query = 'LISTEN muster'"
        assert (True,) in cluster.sql(f"SELECT pg_terminate_backend(pid, 60000) {listeners}")
        rounds = served.service.watcher.round
        lark.new("Missed")
        assert next(messages)["result"]["lastSyncId"] == 2
        assert served.service.watcher.round > rounds, "only a heartbeat found it"


def test_tokens_cursors_and_evidence_work_from_any_service(served, another):
    code = served.call("create_pairing_code", role="worker")["code"]
    token = another.http.post("/v1/pair", json={"code": code, "name": "lark"}).json()["token"]
    for title in "ab":
        assert served.post("save_issue", {"title": title}, token).status_code == 200

    listing = {"snapshot": True, "limit": 1}
    cursor = served.call("list_issues", **listing)["cursor"]
    served.call("save_issue", id="LOCAL-1", title="Changed since")
    assert another.call("list_issues", cursor=cursor, **listing)["issues"][0]["title"] == "a"

    blob = bytes(range(256)) * 10
    upload = {"idempotencyKey": "k" * 16, "sha256": sha256(blob).hexdigest(), "size": len(blob)}
    upload |= {"contentType": "text/plain", "fileName": "run.log"}
    address = served.http.post("/v1/evidence/uploads", json=upload).json()["uploadUrl"]
    assert another.http.put(address, content=blob).json()["state"] == "applied"
    assert served.http.get(f"/v1/evidence/blobs/{upload['sha256']}").content == blob

    with another.tail(another.subscribe(), token) as messages:
        next(messages)
        served.call("revoke_token", id="lark")
        assert list(messages)[-1]["kind"] == "auth_failure"


def test_a_wake_is_offered_by_one_service_only(served, another, lark):
    key = lark.new()
    with ThreadPoolExecutor(4) as threads:
        waiting = [
            threads.submit(s.call, "wait_for_wake", waitMs=300) for s in (served, another) * 2
        ]
        served.call("save_comment", issueId=key, body="Look at this")
        offers = [each.result() for each in waiting] + [another.call("wait_for_wake", waitMs=0)]
    assert sum(len(offer["wakes"]) for offer in offers) == 1
