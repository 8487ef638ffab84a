"""Leases, runs, the ready queue and drift."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from store.journal.commit import Request
from store.model.actors import Caller
from store.model.records import Issue
from store.model.refusals import Refusal
from tests.support.calling import Client, keys, refused
from tests.support.proving import land


def ready(client, **arguments):
    queue = keys(client.list_ready_issues(**arguments))
    assert sorted(keys(client.list_issues(filter="is:ready", **arguments))) == sorted(queue)
    return queue


def test_a_lease_keeps_others_off_until_it_expires(lark, wren, clock):
    key = lark.new()
    assert lark.save_lease(issueId=key, ttlMinutes=60)["leaseAction"] == "acquired"
    for attempt in (
        wren.save_lease,
        wren.save_run,
        lambda **on: wren.save_lease(**on, release=True),
    ):
        with refused("lease_held", "leased to lark"):
            attempt(issueId=key)

    clock.advance(minutes=61)

    assert wren.save_lease(issueId=key)["lease"]["holder"] == "agent-worker:wren"
    taken = wren.list_issue_events()["events"][-1]
    assert (taken["from"], taken["to"]) == ("agent-worker:lark", "agent-worker:wren")


def test_the_holder_renews_quietly_but_cannot_claim_again(lead, lark, clock):
    key = lark.new()
    lark.claim_next_issue()
    events = lark.list_issue_events()
    clock.advance(minutes=20)

    renewed = lark.save_lease(issueId=key)

    assert (renewed["leaseAction"], lark.list_issue_events()) == ("renewed", events)
    assert renewed["lease"]["expiresAt"] == "2026-03-02T09:50:00.000Z"
    with refused("lease_held", "save_lease renews it"):
        lark.claim_next_issue(issueId=key)
    with refused(match="nothing is ready"):
        lark.claim_next_issue()
    assert "lease" not in lead.save_lease(issueId=key, release=True)


def test_racing_claims_never_share_an_issue(home, owner):
    made = [owner.new() for _ in range(20)]

    def claim_all(name):
        with home.open_tracker() as tracker:
            worker, won = Client(tracker, Caller.named(name)), []
            while True:
                try:
                    won.append(worker.claim_next_issue()["identifier"])
                except Refusal:
                    return won

    with ThreadPoolExecutor(4) as pool:
        won = [key for some in pool.map(claim_all, ["a", "b", "same", "same"]) for key in some]

    assert sorted(won) == sorted(made)


def test_runs_are_numbered_and_roll_up(owner, lark, wren, clock):
    key = lark.new()
    assert lark.get_issue(id=key)["work"]["costUsd"] is None
    first = lark.save_run(issueId=key, branch="fix")
    second = wren.save_run(issueId=key, parentRunId=first["id"])
    clock.advance(minutes=10)
    lark.save_run(id=first["id"], status="failed", tokens=100, costUsd=0.1)
    owner.save_run(id=second["id"], costUsd=0.2)

    work = lark.get_issue(id=key)["work"]

    assert (second["number"], second["link"]["worker"]) == (2, "wren")
    assert (work["runs"], work["activeRuns"], work["tokens"], work["costUsd"]) == (2, 1, 100, 0.3)
    assert round(work["durationMs"] / 60_000) == 20
    assert [run["id"] for run in lark.list_runs(status="active")["runs"]] == [second["id"]]
    with refused("run_owner_required"):
        lark.save_run(id=second["id"], status="canceled")
    with refused(match="already ended"):
        lark.save_run(id=first["id"], status="succeeded")


def test_the_lead_steers_pauses_resumes_and_stops(lead, lark):
    run = {"runId": lark.save_run(issueId=lark.new())["id"]}
    with refused("run_control_reserved"):
        lark.post_run_control(**run, action="resume")

    lead.post_run_control(**run, action="steer", body="Smaller steps")
    assert lead.post_run_control(**run, action="pause")["paused"]
    with refused("run_blocked", "paused"):
        lark.save_run(id=run["runId"], tokens=5)
    assert not lead.post_run_control(**run, action="resume")["blocked"]
    stopped = lead.post_run_control(**run, action="stop")

    assert stopped["status"] == "canceled" and stopped["endedAt"]
    events = lark.list_issue_events()["events"][-4:]
    assert [each["type"] for each in events] == ["steer", "pause", "resume", "stop"]
    assert events[0]["body"] == "Smaller steps"


def test_the_queue_is_this_cycle_then_priority_then_age_on_every_page(owner):
    owner.save_project(name="Site")
    none, low, old_high, new_high = (owner.new(priority=p) for p in (0, 4, 2, 2))
    later = owner.new(project="Site", cycle="next", priority=3)
    now = owner.new(project="Site", cycle="current")
    expected = [now, old_high, new_high, later, low, none]

    assert ready(owner) == expected
    assert ready(owner, project="Site") == [now, later]
    page, paged = {}, []
    for _ in expected:
        page = owner.list_ready_issues(limit=1, **({"cursor": page["cursor"]} if page else {}))
        paged += [(each["identifier"], each["inCurrentCycle"]) for each in page["issues"]]
    assert paged == [(key, key == now) for key in expected]
    assert not page["hasNextPage"]


def test_the_queue_leaves_out_what_is_held_run_flagged_landed_or_closed(lark):
    free, held, run, flagged, landed, closed = (lark.new() for _ in range(6))
    lark.save_lease(issueId=held)
    lark.save_run(issueId=run)
    lark.post_issue_event(issueId=flagged, type="blocked")
    land(lark, landed)
    lark.save_issue(id=closed, state="Canceled")

    assert ready(lark) == [free]


def test_the_child_of_a_blocked_parent_is_out_then_in_then_out(owner, lark):
    blocker = owner.new()
    epic = owner.new(blockedBy=[blocker])
    child = owner.new(parentId=epic)

    assert ready(lark) == [blocker]
    with refused(match=(why := f"its parent {epic} is blocked by {blocker}")):
        lark.claim_next_issue(issueId=child)
    assert lark.get_issue(id=child)["heldUp"] == why
    owner.save_issue(id=blocker, state="Done")
    assert "heldUp" not in lark.get_issue(id=child)
    assert ready(lark) == [epic, child]
    owner.save_issue(id=blocker, state="Todo")
    assert ready(lark) == [blocker]


def test_a_parent_that_waits_for_its_own_children_leaves_them_ready(owner):
    epic = owner.new()
    children = [owner.new(parentId=epic, blocks=[epic]) for _ in range(2)]

    assert ready(owner) == children


@pytest.mark.parametrize("seed", range(4))
def test_the_queue_and_the_filter_agree_on_any_tree_of_blockers(lark, seed):
    rng, issues = random.Random(seed), [lark.new()]
    for _ in range(11):
        issues.append(lark.new(parentId=rng.choice([None, *issues[-3:]])))
    for _ in range(20):
        one, other = rng.sample(issues, 2)
        with suppress(Refusal):
            match rng.randrange(6):
                case 0:
                    lark.save_issue(id=one, state="Canceled")
                case 1:
                    lark.post_issue_event(issueId=one, type="blocked")
                case _:
                    lark.save_issue(id=one, blocks=[other])
        rest = keys(lark.list_issues(filter="-is:ready"))
        assert sorted([*ready(lark), *rest]) == sorted(issues)


def test_an_issue_imported_in_review_is_not_ready(tracker, lark):
    waiting, in_review = lark.new(), lark.new(state="In Review")

    def forget_stages(tx):
        for issue in tx.find(Issue):
            issue.stage = None
            tx.put(issue)

    tracker.write(lark.caller, Request("import"), forget_stages)

    assert ready(lark) == [waiting]
    with refused(match="imported as In Review"):
        lark.claim_next_issue(issueId=in_review)


def test_three_kinds_of_drift(owner, lark, clock):
    owner.save_project(name="Site")
    stale, closed, discussed = (lark.new() for _ in range(3))
    rolled = owner.new(project="Site", cycle="current")
    lark.save_lease(issueId=stale)
    run = lark.save_run(issueId=closed, worktree="/work/fix")
    owner.save_issue(id=closed, state="Canceled")
    clock.advance(days=31)
    lark.save_comment(issueId=discussed, body="Still on it")

    drift = lark.list_drift()

    assert [(e["identifier"], e["holder"]) for e in drift["staleLeases"]] == [
        (stale, "agent-worker:lark")
    ]
    assert [each["runId"] for each in drift["activeRunsOnClosedIssues"]] == [run["id"]]
    assert [each["identifier"] for each in drift["idleIssues"]] == [stale, rolled]
    assert lark.list_drift(idleDays=40)["idleIssues"] == []
    assert lark.list_drift(project="Site")["staleLeases"] == []


def test_a_stale_lease_names_the_run_that_outlives_it(lark, clock):
    idle, running = lark.new(), lark.new()
    for key in (idle, running):
        lark.save_lease(issueId=key)
    run = lark.save_run(issueId=running)
    clock.advance(hours=1)
    assert [e.get("activeRunId") for e in lark.list_drift()["staleLeases"]] == [None, run["id"]]


def test_a_lease_on_a_closed_issue_is_released_but_not_renewed(owner, lark):
    lark.save_lease(issueId=(key := lark.new()))
    owner.save_issue(id=key, state="Done")
    with refused(match="is completed"):
        lark.save_lease(issueId=key)
    assert lark.save_lease(issueId=key, release=True)["leaseAction"] == "released"


def test_the_lead_is_told_how_to_free_a_lease(lark, lead):
    lark.save_lease(issueId=(key := lark.new()))

    with refused("lease_held", match="`release` frees it"):
        lead.save_lease(issueId=key)
    with refused(match="`ttlMinutes` cannot be used"):
        lead.save_lease(issueId=key, release=True, ttlMinutes=5)


def test_a_lease_is_audited_with_its_issue_and_only_the_arguments_given(lark):
    lark.save_lease(issueId=(key := lark.new()))

    entry = lark.list_audit_events(limit=1)["events"][0]

    assert entry["fields"] == ["issueId"]
    assert [each["identifier"] for each in entry["entities"]] == [key]


def test_an_empty_queue_names_the_project_that_was_searched(owner, lark):
    owner.save_project(name="Site")
    owner.new("In no project")
    with refused(match="nothing is ready in the project Site"):
        lark.claim_next_issue(project="Site")
