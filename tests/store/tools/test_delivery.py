import pytest

from store.model.actors import Caller, device, unnamed_worker
from tests.support.calling import Client, refused
from tests.support.proving import bundle, choose, land, only_ask, reference


def where(client, key):
    issue = client.get_issue(id=key)
    return issue["stage"], issue["state"]


def test_reports_move_the_stage_and_raise_and_lower_flags(lark):
    key = lark.new()

    lark.post_issue_event(issueId=key, type="ack")
    assert where(lark, key) == ("accepted", "In Progress")
    for report in ("blocked", "ask", "error"):
        flagged = lark.post_issue_event(issueId=key, type=report)
    assert flagged["blocked"] and flagged["asking"] and flagged["errored"]
    assert not {"blocked", "asking", "errored"} & land(lark, key).keys()
    assert where(lark, key) == ("landed", "In Review")


def test_events_resume_from_a_cursor_and_tell_the_fleet_from_the_owner(owner, lark):
    key = lark.new()
    cursor = lark.list_issue_events(issueId=key)["cursor"]
    owner.save_issue(id=key, priority=1)
    lark.post_issue_event(issueId=key, type="plan", body="Steps")

    page = lark.list_issue_events(issueId=key, after=cursor)

    assert [(e["type"], e["selfEcho"]) for e in page["events"]] == [
        ("priority", False),
        ("plan", True),
    ]
    assert lark.list_issue_events(after=page["cursor"]) == page | {"events": []}


ROUTES_TO_DONE = {
    "a status": lambda agent, key: agent.save_issue(id=key, state="Done"),
    "a category": lambda agent, key: agent.save_issue(id=key, state="completed"),
    "a custom status": lambda agent, key: agent.save_issue(id=key, state="Shipped"),
    "an event": lambda agent, key: agent.post_issue_event(
        issueId=key, type="result", stage="owner-verified"
    ),
    "a transaction": lambda agent, key: agent.sync_transaction(
        idempotencyKey="k",
        operations=[{"name": "save_issue", "arguments": {"id": key, "state": "Done"}}],
    ),
}


@pytest.mark.parametrize("route", ROUTES_TO_DONE)
@pytest.mark.parametrize(
    "agent", [Caller.named("lark"), Caller.named("lead"), Caller.of(device("a"))]
)
def test_only_the_owner_completes_by_any_route(tracker, lark, agent, route):
    lark.save_issue_status(name="Shipped", type="completed")
    key = lark.new()
    land(lark, key)

    with refused("owner_verification_required", "save_evidence_bundle"):
        ROUTES_TO_DONE[route](Client(tracker, agent), key)

    assert where(lark, key) == ("landed", "In Review")


def test_nothing_starts_past_landed(owner):
    for state in ("Delivered", "Done"):
        with refused("evidence_bundle_required"):
            owner.new(state=state)


def test_delivery_needs_a_bundle_that_another_has_checked(lark, wren):
    key = lark.new()
    with refused("evidence_bundle_required", "save_evidence_bundle"):
        lark.save_issue(id=key, state="Delivered")
    first = bundle(lark, key)
    wren.post_bundle_check(bundleId=first["id"])
    second = bundle(lark, key)
    with refused("bundle_check_required", "post_bundle_check"):
        lark.save_issue(id=key, state="Delivered")
    with refused("bundle_superseded"):
        wren.post_bundle_check(bundleId=first["id"])

    wren.post_bundle_check(bundleId=second["id"])

    assert lark.save_issue(id=key, state="Delivered")["stage"] == "delivered"
    with refused("bundle_locked"):
        bundle(lark, key)


@pytest.mark.parametrize(
    "work",
    [
        lambda wren, key: wren.save_run(issueId=key),
        lambda wren, key: wren.post_issue_event(issueId=key, type="action"),
        lambda wren, key: wren.save_issue(id=key, state="In Review"),
    ],
)
def test_whoever_did_any_of_the_work_cannot_check_it(lark, wren, work):
    key = lark.new()
    work(wren, key)
    attached = bundle(lark, key)

    for agent in (lark, wren):
        with refused("bundle_self_check"):
            agent.post_bundle_check(bundleId=attached["id"])


def test_an_unnamed_worker_cannot_check_and_the_owner_always_can(tracker, owner):
    attached = bundle(owner, owner.new())

    with refused("bundle_self_check", "--as"):
        Client(tracker, Caller.of(unnamed_worker(b"/x"))).post_bundle_check(bundleId=attached["id"])
    assert owner.post_bundle_check(bundleId=attached["id"])["checked"]["actor"]["id"] == "owner"


def test_a_bundle_names_only_evidence_that_the_store_holds(lark):
    key, real = lark.new(), reference(lark)

    for forged in (real | {"recordId": "nothing"}, real | {"sha256": "0" * 64}):
        with refused(match="evidence record"):
            lark.save_evidence_bundle(issueId=key, references=[forged], gaps=[])


def test_a_runs_bundle_is_not_the_issues(lark):
    key = lark.new()
    run = lark.save_run(issueId=key)

    attached = bundle(lark, key, runId=run["id"])

    assert lark.get_evidence_bundle(issueId=key, runId=run["id"]) == attached
    assert lark.get_evidence_bundle(issueId=key) is None


def test_the_owner_finishes_a_chore_with_a_bundle_that_says_so(owner):
    done = owner.save_issue(id=owner.new(), state="Done")

    assert done["stage"] == "owner-verified"
    assert (done["bundle"]["references"], done["bundle"]["gaps"]) == ([], ["no evidence attached"])
    assert done["bundle"]["checked"]["actor"]["id"] == "owner"


def test_the_owner_verifies_only_the_bundle_that_they_saw(owner, lark):
    key = lark.new()
    land(lark, key)
    seen = bundle(lark, key)
    current = bundle(lark, key)

    with refused("bundle_check_required", "ifBundle"):
        owner.save_issue(id=key, state="Done")
    for stale in (seen["id"], None):
        with refused("bundle_superseded"):
            owner.save_issue(id=key, state="Done", ifBundle=stale)
        with refused("bundle_superseded"):
            choose(owner, only_ask(owner)["requestId"], "it_works", ifBundle=stale)

    assert owner.save_issue(id=key, state="Done", ifBundle=current["id"])["bundle"]["checked"]
    assert owner.input_list()["questions"] == []


def test_only_the_owner_moves_work_back(owner, lark):
    key = lark.new()
    land(lark, key)
    for state in ("In Progress", "Todo"):
        with refused("owner_verification_required"):
            lark.save_issue(id=key, state=state)
    owner.save_issue(id=key, state="Done")
    for state in ("Todo", "Canceled", "Delivered"):
        with refused("owner_verification_required"):
            lark.save_issue(id=key, state=state)

    reopened = owner.save_issue(id=key, state="Todo")

    assert (reopened["stage"], reopened.get("completedAt")) == ("reported", None)
    assert owner.list_issue_events()["events"][-1]["type"] == "reopened"


def test_an_agent_takes_back_the_fleets_cancellation_but_not_the_owners(owner, lark):
    key = lark.new()
    lark.save_issue(id=key, state="Canceled")
    assert lark.save_issue(id=key, state="Todo")["statusType"] == "unstarted"

    owner.save_issue(id=key, state="Canceled")

    with refused("owner_verification_required"):
        lark.save_issue(id=key, state="Todo")
    assert lark.post_issue_event(issueId=key, type="ack")["state"] == "Canceled"


def test_a_custom_status_takes_over_its_stage(lark):
    merged = lark.save_issue_status(name="Merged", type="started", stage="landed")

    assert land(lark, lark.new())["state"] == "Merged"
    assert "stage" not in lark.get_issue_status(name="In Review")
    with refused(match="stays started"):
        lark.save_issue_status(id=merged["id"], type="completed")
    with refused(match="binds to a completed status"):
        lark.save_issue_status(id=merged["id"], stage="owner-verified")


def test_an_agent_cannot_give_a_status_a_name_that_means_another_category(owner, lead, lark):
    lark.save_issue_status(id="Done", name="Shipped")
    lark.save_issue_status(id="Canceled", name="Dropped")

    with refused(match="`done` reads as completed, and this status is started"):
        lark.save_issue_status(id="In Review", name="done")
    with refused(match="reads as canceled"):
        lead.save_issue_status(id="Shipped", name="Canceled")
    with refused(match="reads as completed"):
        lark.save_issue_status(name="Completed", type="started")
    assert lark.save_issue_status(id="Shipped", name="Done")["type"] == "completed"
    assert owner.save_issue_status(id="In Review", name="Completed")["type"] == "started"


def test_a_reopened_chore_gives_an_agent_no_evidence(owner, lark, wren):
    key = lark.new()
    owner.save_issue(id=key, state="Done")
    owner.save_issue(id=key, state="Todo")

    with refused("evidence_bundle_required"):
        lark.save_issue(id=key, state="Delivered")

    wren.post_bundle_check(bundleId=bundle(lark, key)["id"])
    assert lark.save_issue(id=key, state="Delivered")["stage"] == "delivered"


@pytest.mark.parametrize("detour", ["Duplicate", "Dropped"])
def test_an_agent_cannot_make_the_owners_cancellation_its_own(owner, lark, detour):
    lark.save_issue_status(name="Dropped", type="canceled")
    key = lark.new(duplicateOf=lark.new())
    owner.save_issue(id=key, state="Canceled")

    with refused("owner_verification_required"):
        lark.save_issue(id=key, state=detour)


def test_a_device_that_would_complete_is_told_to_answer_the_ask(tracker, lark):
    land(lark, key := lark.new())

    with refused("owner_verification_required", match="input_answer"):
        Client(tracker, Caller.of(device("phone"))).save_issue(id=key, state="Done")


def test_a_report_that_moves_nothing_still_heeds_if_bundle(lark):
    bundle(lark, key := lark.new())

    with refused("bundle_superseded"):
        lark.post_issue_event(issueId=key, type="result", ifBundle=None)


def test_a_runs_bundle_does_not_deliver_the_issue_and_the_refusal_says_so(lark, lead):
    key = lark.new()
    of_run = bundle(lark, key, runId=lark.save_run(issueId=key)["id"])
    lead.post_bundle_check(bundleId=of_run["id"])

    with refused("evidence_bundle_required", match="without `runId`"):
        lark.post_issue_event(issueId=key, type="result", stage="delivered")
