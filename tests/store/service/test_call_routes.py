from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from store.model import limits
from store.service import workers
from tests.support.serving import bearer, eventually


def outcome(response):
    return response.status_code, response.json().get("reason")


def test_a_call_is_made_as_the_tokens_actor(served):
    served.call("save_project", name="Site")
    token = served.token("worker", "Lark", project="site", model="opus")
    issue = served.post("linear_save_issue", {"title": "Fix it"}, token).json()["result"]
    actor = issue["createdByActor"]
    assert (actor["id"], actor["model"], issue["project"]) == ("lark", "opus", "Site")
    with served.client(token) as http:
        me = http.get("/v1/whoami").json()
    assert me == {
        "actor": actor,
        "role": "worker",
        "project": issue["projectId"],
        "confined": False,
        "storeId": served.subscribe()["storeId"],
    }


def test_each_kind_of_no_has_its_status(served):
    assert outcome(served.post("get_issue", {"id": "LOCAL-9"})) == (409, "invalid_request")
    assert outcome(served.post("get_issue", {"idd": "LOCAL-9"})) == (400, "invalid_request")
    assert "did you mean `get_issue`" in served.post("get_isue").json()["message"]
    assert outcome(served.post("get_issue", token="muster_0")) == (401, "unauthenticated")
    assert outcome(served.post("input_list", token=served.token("lead"))) == (403, "forbidden")
    assert outcome(served.http.get("/v1/tracker/call")) == (405, "invalid_request")
    assert outcome(served.http.get("/nowhere")) == (404, "invalid_request")


def test_a_token_counts_only_in_its_header(served):
    with served.client() as http:
        response = http.get("/v1/whoami", params={"token": served.owner_token})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert http.get("/healthz").json() == {"ok": True}


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused(served, chunked):
    body = b" " * (limits.REQUEST_BYTES + 1)
    response = served.http.post("/v1/tracker/call", content=iter([body]) if chunked else body)
    assert outcome(response) == (400, "too_large")
    assert served.call("list_issues")["issues"] == []


def test_text_batches_and_nesting_have_limits(served):
    def nested(depth):
        return '{"tool":"save_issue","arguments":{"ifUnchanged":{"title":%s}}}' % (
            "[" * depth + "]" * depth
        )

    for depth in (limits.NESTING, 900, 100_000):
        response = served.http.post("/v1/tracker/call", content=nested(depth))
        assert response.status_code == 400
        assert f"the limit is {limits.NESTING} levels" in response.json()["message"]
    longest = {"title": "Long", "description": "é" * limits.TEXT_CHARS}
    assert served.post("save_issue", longest).status_code == 200
    longest["description"] += "!"
    assert served.post("save_issue", longest).status_code == 400
    operations = [{"name": "save_issue", "arguments": {"title": "One"}}] * 51
    command = {"action": "transaction", "idempotencyKey": "k", "operations": operations}
    assert served.dispatch(command).status_code == 400


def test_waiting_calls_hold_no_thread_and_hear_of_another_connections_write(served, lark):
    many = workers.READING_THREADS + workers.OTHER_THREADS + 2
    here = served.call("list_changes")
    follow = {"since": here["syncId"], "storeId": here["storeId"], "waitMs": limits.WAIT_MS}
    with ThreadPoolExecutor(many) as threads:
        waiting = [threads.submit(served.call, "list_changes", **follow) for _ in range(many)]
        eventually(lambda: served.service.subscribers.taken == many)
        assert served.call("list_issues")["issues"] == []
        lark.new("From elsewhere")
        assert {each.result()["changes"][0]["tool"] for each in waiting} == {"save_issue"}


def test_a_wait_ends_empty_when_its_time_is_up(served):
    assert served.call("wait_for_wake", waitMs=30)["wakes"] == []


def test_a_caller_that_left_is_not_offered_a_wake(served):
    key = served.call("save_issue", title="Watched")["identifier"]
    call = b'{"tool": "wait_for_wake"}'
    with closing(HTTPConnection(served.url.removeprefix("http://"))) as leaving:
        leaving.request("POST", "/v1/tracker/call", call, bearer(served.owner_token))
        eventually(lambda: served.service.subscribers.taken == 1)
    eventually(lambda: served.service.subscribers.taken == 0, seconds=limits.WAIT_MS / 1000 - 5)
    served.call("save_comment", issueId=key, body="Look at this")
    assert len(served.call("wait_for_wake")["wakes"]) == 1


def test_reads_go_on_while_another_process_holds_the_write_lock(served, tracker):
    many = workers.OTHER_THREADS + 2
    with ThreadPoolExecutor(many) as threads:
        with tracker.db.writing():
            writes = [threads.submit(served.call, "save_issue", title="Held") for _ in range(many)]
            for _ in range(20):
                assert served.call("list_issues")["issues"] == []
        assert len({each.result()["identifier"] for each in writes}) == many
