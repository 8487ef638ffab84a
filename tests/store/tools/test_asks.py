import threading

import pytest

from store.model.actors import Caller, device
from store.model.refusals import BadInput, Forbidden
from tests.support.calling import Client, refused
from tests.support.proving import bundle, choose, land, only_ask


@pytest.fixture
def run(lark):
    return lark.save_run(issueId=lark.new())


def gate(worker, run, kind="merge"):
    asked = worker.post_issue_ask(
        issueId=run["issueId"], purpose="gate", body="May I?", runId=run["id"], gate=kind
    )
    return asked["requestId"]


def is_blocked(worker, run):
    return next(r["blocked"] for r in worker.list_runs()["runs"] if r["id"] == run["id"])


def test_landing_asks_once_and_a_devices_yes_is_the_owners(tracker, owner, lark):
    key = lark.new()
    bundle(lark, key)
    land(lark, key)
    land(lark, key)
    ask = only_ask(owner)
    assert [option["label"] for option in ask["options"]] == ["It works", "Send it back"]
    assert lark.get_issue(id=key)["ownerAsks"][0]["requestId"] == ask["requestId"]

    answered = choose(Client(tracker, Caller.of(device("phone"))), ask["requestId"], "it_works")

    assert answered["resolvedBy"] == {"kind": "device", "id": "device:phone"}
    issue = lark.get_issue(id=key)
    assert (issue["state"], issue["bundle"]["checked"]["actor"]["id"]) == ("Done", "owner")
    (verified,) = (e for e in lark.list_issue_events()["events"] if e["type"] == "verified")
    assert (verified["actor"]["id"], verified["via"]) == ("owner", "owner_ask")


def test_any_other_answer_sends_it_back_with_the_owners_words(owner, lark):
    key = lark.new()
    land(lark, key)

    owner.input_answer(
        requestId=only_ask(owner)["requestId"], answer={"kind": "text", "text": "It works?"}
    )

    (back,) = (e for e in lark.list_issue_events()["events"] if e["type"] == "reopened")
    assert (back["to"], back["body"]) == ("accepted", "It works?")
    land(lark, key)
    assert only_ask(owner)["purpose"] == "verify"


def test_a_repeated_answer_is_the_first_and_a_different_one_is_refused(owner, lark, run):
    request = gate(lark, run)
    first = choose(owner, request, "approve")

    assert choose(owner, request, "approve") == first
    with refused(match="already answered `Approve`"):
        choose(owner, request, "decline")


def test_only_approve_clears_a_gate_and_every_gate_must_clear(owner, lark, run):
    first, second = gate(lark, run), gate(lark, run, "spend")
    choose(owner, first, "approve")
    with refused("run_blocked"):
        lark.save_run(id=run["id"], tokens=1)

    choose(owner, second, "approve")

    assert lark.save_run(id=run["id"], status="succeeded")["blocked"] is False


@pytest.mark.parametrize(
    "refuse",
    [
        lambda owner, request: choose(owner, request, "decline"),
        lambda owner, request: owner.input_answer(
            requestId=request, answer={"kind": "text", "text": "Approve"}
        ),
        lambda owner, request: owner.input_cancel(requestId=request),
    ],
)
def test_anything_but_approve_leaves_the_gate_shut(owner, lead, lark, run, refuse):
    refuse(owner, gate(lark, run))
    lead.post_run_control(runId=run["id"], action="resume")

    assert is_blocked(lark, run)
    assert [e["to"] for e in lark.list_issue_events()["events"] if e["type"] == "gate"] == [
        "refused"
    ]
    assert lark.save_run(id=run["id"], status="canceled")["status"] == "canceled"


def test_no_agent_answers_and_no_transaction_does(owner, lead, lark, run):
    request = gate(lark, run)
    answer = {"requestId": request, "answer": {"kind": "choice", "optionId": "approve"}}

    for agent in (lead, lark):
        with pytest.raises(Forbidden):
            agent.input_answer(**answer)
    with pytest.raises(BadInput, match="on its own"):
        owner.sync_transaction(
            idempotencyKey="k", operations=[{"name": "input_answer", "arguments": answer}]
        )


def test_a_child_cannot_get_round_its_parents_gate_even_by_cancelling_it(owner, lark, run):
    child = lark.save_run(issueId=run["issueId"], parentRunId=run["id"])
    gate(lark, run)

    with refused("run_blocked", "its parent run"):
        lark.save_run(id=child["id"], status="succeeded")
    with refused("run_blocked"):
        lark.save_run(issueId=run["issueId"], parentRunId=child["id"])
    lark.save_run(id=run["id"], status="canceled")
    assert is_blocked(lark, child)
    assert owner.input_list()["questions"] == []


def test_a_worker_waits_for_its_answer_from_another_connection(home, owner, lark):
    key = lark.new()
    asked = lark.post_issue_ask(issueId=key, purpose="decision", body="Which way?")
    assert lark.wait_for_answer(requestId=asked["requestId"], waitMs=0)["status"] == "pending"
    answers = []

    with home.open_tracker() as other:
        wait = Client(other, lark.caller).wait_for_answer
        waiting = threading.Thread(
            target=lambda: answers.append(wait(requestId=asked["requestId"]))
        )
        waiting.start()
        choose(owner, asked["requestId"], "proceed")
        waiting.join()

    assert answers[0]["answer"] == {"kind": "choice", "optionId": "proceed"}
    assert "asking" not in lark.get_issue(id=key)


def test_the_owners_activity_and_answers_wake_the_projects_chat_once(owner, lead, lark, clock):
    owner.save_project(name="Site")
    key, loose = lark.new(project="Site"), lark.new()
    land(lark, key)
    lead.save_comment(issueId=key, body="The fleet's own words wake nobody")
    owner.save_comment(issueId=loose, body="Look at this")
    choose(owner, only_ask(owner)["requestId"], "it_works")
    lead.save_lead_chat(project="Site", chat="site-lead")

    (general,) = lead.wait_for_wake(waitMs=0)["wakes"]
    (answer,) = lead.wait_for_wake(chat="site-lead", waitMs=0)["wakes"]

    assert (general["identifier"], general["events"][0]["body"]) == (loose, "Look at this")
    assert (answer["identifier"], answer["events"][0]["body"]) == (key, "It works")
    assert lead.wait_for_wake(waitMs=0)["wakes"] == []
    with refused(match="only that chat"):
        lead.confirm_wake(wakeId=answer["wakeId"])
    lead.confirm_wake(wakeId=answer["wakeId"], chat="site-lead")
    clock.advance(minutes=6)
    assert lead.wait_for_wake(chat="site-lead", waitMs=0)["wakes"] == []
    assert [each["wakeId"] for each in lead.wait_for_wake(waitMs=0)["wakes"]] == [general["wakeId"]]


def test_an_ask_and_its_resolution_are_both_via_the_mailbox(owner, lark, run):
    request_id = gate(lark, run)
    choose(owner, request_id, "approve")

    linked = [e for e in lark.list_issue_events()["events"] if e.get("requestId") == request_id]
    assert [(e["type"], e["via"], e["actor"]["id"]) for e in linked] == [
        ("ask", "owner_ask", "lark"),
        ("gate", "owner_ask", "owner"),
    ]


def test_no_answer_ignores_if_bundle(owner, lark, run):
    land(lark, key := lark.new())
    verify = only_ask(owner)["requestId"]
    bundle(lark, key)

    with refused("bundle_superseded"):
        choose(owner, verify, "send_back", ifBundle=None)
    with refused(match="`ifBundle` cannot be used"):
        choose(owner, gate(lark, run), "approve", ifBundle=None)


def test_a_dismissed_decision_lowers_the_flag(owner, lark):
    asked = lark.post_issue_ask(issueId=lark.new(), purpose="decision", body="Which?")

    owner.input_cancel(requestId=asked["requestId"])

    assert "asking" not in lark.get_issue(id=asked["issueId"])


def test_a_declined_run_is_not_told_to_wait(owner, lark, run):
    request_id = gate(lark, run)
    with refused("run_blocked", match="wait_for_answer"):
        lark.save_run(id=run["id"], tokens=1)

    choose(owner, request_id, "decline")

    with refused("run_blocked", match="start a new run"):
        lark.save_run(id=run["id"], tokens=1)


def test_no_gate_is_asked_that_could_not_free_the_run(owner, lark, run):
    child = lark.save_run(issueId=run["issueId"], parentRunId=run["id"])
    first, second = gate(lark, run), gate(lark, run)
    choose(owner, first, "decline")

    for each in (run, child):
        with refused("run_blocked", match="start a new run"):
            gate(lark, each)
    assert only_ask(owner)["requestId"] == second


def test_a_pause_can_be_lifted_after_its_run_has_ended(lead, lark, run):
    child = lark.save_run(issueId=run["issueId"], parentRunId=run["id"])
    for action in ("pause", "stop"):
        lead.post_run_control(runId=run["id"], action=action)
    with refused("run_blocked"):
        lark.save_run(id=child["id"], status="succeeded")

    assert lead.post_run_control(runId=run["id"], action="resume")["status"] == "canceled"

    assert lark.save_run(id=child["id"], status="succeeded")["status"] == "succeeded"
