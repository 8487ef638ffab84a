import json
from contextlib import ExitStack

import pytest
from websockets.exceptions import InvalidStatus

from store.db import ledger
from store.journal import sync
from tests.support.serving import envelope, eventually, serving

EVERYTHING = {"action": "bootstrap", "type": "full", "projects": ["*"]}
both_tails = pytest.mark.parametrize("over", ["websocket", "ndjson"])


def titles(page):
    deltas = (delta for commit in page["commits"] for delta in commit["deltas"])
    return [delta["data"]["title"] for delta in deltas if delta["modelName"] == "issue"]


@pytest.mark.both_databases
def test_a_bootstrap_is_the_same_raw_and_in_its_envelope(served, lark):
    for _ in range(5):
        lark.new('A "quoted" \\ 題 \u2028', description="é" * sync.CHUNK_BYTES)
    raw = served.dispatch(EVERYTHING, Accept="application/x-ndjson")
    assert raw.headers["content-type"] == "application/x-ndjson"
    assert served.dispatch(EVERYTHING).json() == {
        "op": "tracker_sync",
        "schemaVersion": 1,
        "result": {"outcome": "bootstrap", "ndjson": raw.text},
    }
    *models, metadata = map(json.loads, raw.content.splitlines())
    assert (metadata["modelCount"], metadata["lastSyncId"]) == (len(models), 5)
    assert [line["modelName"] for line in models].count("issue") == 5
    eventually(lambda: served.service.bootstraps.taken == 0)


def test_a_transaction_applies_once_and_a_batch_reads_it_back(served):
    operations = [{"name": "save_issue", "arguments": {"title": "Once"}}]
    command = {"action": "transaction", "idempotencyKey": "k", "operations": operations}
    first, again = (served.dispatch(command).json()["result"] for _ in range(2))
    assert first == again
    assert (first["outcome"], first["syncId"]) == ("applied", 1)
    key = {"modelName": "issue", "modelId": first["result"]["results"][0]["id"]}
    batch = served.dispatch({"action": "batch", "projects": ["unprojected"], "models": [key]})
    assert [line["data"]["title"] for line in batch.json()["result"]["models"]] == ["Once"]


def test_a_refusal_stands_both_bare_and_under_result(served):
    operations = [{"name": "save_issue", "arguments": {"title": "Late"}}]
    fenced = {"action": "transaction", "idempotencyKey": "k", "expectedStoreId": "another"}
    for response, status, reason in (
        (served.dispatch(fenced | {"operations": operations}), 409, "store_replaced"),
        (served.dispatch(EVERYTHING | {"projects": ["Site"]}), 400, "invalid_request"),
        (served.dispatch({"action": "guess"}), 400, "invalid_request"),
        (served.dispatch(EVERYTHING, "muster_0"), 401, "unauthenticated"),
    ):
        body = response.json()
        assert (response.status_code, body["reason"], body["op"]) == (
            status,
            reason,
            "tracker_sync",
        )
        assert body["result"].items() < body.items()


def test_subscribe_answers_at_once_if_it_can_and_else_waits(served, lark):
    lark.new("First")
    assert titles(served.dispatch(served.subscribe()).json()["result"]) == ["First"]
    quiet = served.dispatch(served.subscribe(1, waitMs=20)).json()["result"]
    assert (quiet["commits"], quiet["lastSyncId"]) == ([], 1)


@both_tails
@pytest.mark.both_databases
def test_a_tail_starts_at_once_and_carries_another_connections_commits(served, lark, over):
    with served.tail(envelope(served.subscribe()), over=over) as messages:
        first = next(messages)
        assert (first["kind"], first["result"]["commits"]) == ("tracker_sync", [])
        for title in ("One", "Two"):
            lark.new(title)
            assert titles(next(messages)["result"]) == [title]
    eventually(lambda: served.service.subscribers.taken == 0)


@both_tails
def test_a_tail_catches_up_in_pages_then_beats(served, lark, over):
    for title in "abc":
        lark.new(title)
    with served.tail(served.subscribe(limit=2, waitMs=0), over=over) as messages:
        pages = [next(messages)["result"] for _ in range(3)]
    assert [(titles(page), page["hasMore"], page["lastSyncId"]) for page in pages] == [
        (["a", "b"], True, 2),
        (["c"], False, 3),
        ([], False, 3),
    ]


def test_subscribers_woken_together_each_get_their_own_groups(served, lark):
    project = lark.save_project(name="Site")["id"]
    with (
        served.tail(served.subscribe(1)) as outside,
        served.tail(served.subscribe(1, projects=[project])) as inside,
    ):
        next(outside), next(inside)
        lark.new("In the project", project="Site")
        assert titles(next(outside)["result"]) == []
        assert titles(next(inside)["result"]) == ["In the project"]


@both_tails
def test_a_tail_ends_when_the_store_is_replaced(served, tracker, over):
    with served.tail(served.subscribe(), over=over) as messages:
        next(messages)
        with tracker.writing() as journal:
            journal.head.store_id = "another"
            ledger.write_head(tracker.db, journal.head)
        assert [each["result"]["reason"] for each in messages] == ["store_changed"]


@both_tails
@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        ("revoke_token", {"id": "lark"}, "token_revoked"),
        ("set_worker_access", {"admitted": False}, "workers_shut_out"),
    ],
)
def test_losing_access_ends_a_tail_before_it_sees_more(served, over, tool, arguments, reason):
    with (
        served.tail(served.subscribe(), served.token("worker", "lark"), over) as theirs,
        served.tail(served.subscribe(), served.token("viewer"), over) as anothers,
    ):
        next(theirs), next(anothers)
        served.call(tool, **arguments)
        served.call("save_issue", title="Secret")
        [last] = theirs
        assert titles(next(anothers)["result"]) == ["Secret"]
    assert last["kind"] == "auth_failure"
    assert (last["failure"]["outcome"], last["failure"]["reason"]) == ("auth_failed", reason)


def test_a_websocket_is_refused_in_its_handshake_or_its_first_message(served):
    with pytest.raises(InvalidStatus) as caught, served.tail(served.subscribe(), "muster_0"):
        pass
    assert caught.value.response.status_code == 401
    with served.tail(envelope(EVERYTHING)) as messages:
        [last] = messages
    assert "a tail takes only `subscribe`" in last["result"]["message"]


def test_one_subscriber_too_many_is_told_to_retry(served):
    served.service.subscribers.limit = 1
    with served.tail(served.subscribe()) as messages:
        next(messages)
        response = served.http.post("/operator/v1/tail", json=served.subscribe())
        assert (response.status_code, response.json()["reason"]) == (503, "busy")
    eventually(lambda: served.dispatch(served.subscribe(waitMs=0)).status_code == 200)


def test_stopping_the_service_ends_its_tails_cleanly(home):
    with ExitStack() as outliving:
        with serving(home) as served:
            http = outliving.enter_context(served.client(served.owner_token))
            tail = http.stream("POST", "/operator/v1/tail", json=served.subscribe())
            lines = outliving.enter_context(tail).iter_lines()
        assert {json.loads(line)["result"]["outcome"] for line in lines} == {"deltas"}
