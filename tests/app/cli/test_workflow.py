import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.serving import eventually


@pytest.fixture
def as_owner(muster):
    return lambda *arguments, **options: muster(*arguments, at_terminal=True, **options)


def push(muster, key, name, text):
    pushed = {"issueId": key, "fileName": name, "text": text}
    return muster.json("--as", "lark", "call", "evidence_push", json.dumps(pushed))


def test_a_claim_is_held_renewed_and_released(muster):
    muster.new("Later", "-p", "low")
    key = muster.new("First", "-p", "urgent")
    assert muster("claim", "--as", "lark").out == f"Claimed {key} First (ends in 30m)\n"
    for rival in ("wren", "lark"):
        refusal = muster.refused("claim", key, "--as", rival)
        assert (refusal["reason"], "leased to lark" in refusal["message"]) == ("lease_held", True)
    assert key not in muster.keys("ready")
    assert "ends in 2h" in muster("claim", key, "--renew", "--minutes", "120", "--as", "lark").out
    muster("claim", key, "--release", "--as", "lark")
    assert muster.keys("ready")[0] == key


def test_a_gate_holds_a_run_until_the_owner_approves(muster, as_owner, monkeypatch):
    key = muster.new()
    monkeypatch.setenv("MUSTER_AS", "lark")
    muster("run", "start", key, "--branch", "retry")
    muster("ask", key, "Merge to main?", "--gate", "merge")
    assert "at a gate" in muster("run", "list").out
    assert muster.refused("run", "finish", key)["reason"] == "run_blocked"
    assert muster.refused("answer", key, "yes", at_terminal=True)["reason"] == "forbidden"

    monkeypatch.delenv("MUSTER_AS")
    assert (
        "Merge gate LOCAL-1 An issue\nfrom lark just now\n  Merge to main?"
        in as_owner("mailbox").out
    )
    assert "no option `aprove`" in as_owner("answer", key, "aprove", code=1).err
    assert as_owner("answer", key, "approve").out == "Settled LOCAL-1: Approve\n"

    muster("run", "finish", key, "--cost", "0.42", "--tokens", "900", "--as", "lark")
    assert "900 tokens, $0.42" in muster("show", key).out
    assert "pending → approved" in muster("log", key).out


def test_a_declined_run_says_so_and_how_to_end_it(muster, as_owner):
    key = muster.new()
    muster("run", "start", key)
    muster("ask", key, "Merge?", "--gate", "merge")
    assert "counts as no" in as_owner("answer", key, "yes", "--text", "Fine", code=2).err

    assert "Not on a Friday" in as_owner("answer", key, "no", "--text", "Not on a Friday").out

    assert "not approved" in muster("run", "list").out
    assert "`muster run finish RUN --status canceled`" in muster("run", "finish", key, code=1).err
    muster("run", "finish", key, "--status", "canceled")


def test_an_abandoned_issue_is_taken_over_as_the_refusal_advises(muster, lark):
    key = lark.new()
    lark.save_lease(issueId=key)
    lark.save_run(issueId=key)
    assert "`muster run stop KEY`" in muster("drift").err
    assert "`muster claim KEY --renew` takes it" in muster("claim", key, code=1).err
    assert muster("claim", key, "--renew").out.startswith("Claimed")
    assert "start your own with `muster run start`" in muster("run", "finish", key, code=1).err

    mine = muster.json("run", "start", key)["id"]
    assert "several active runs" in muster("--as", "lead", "run", "stop", key, code=1).err
    assert muster.json("run", "finish", key)["id"] == mine


def test_a_projects_dates_are_typed_as_due_dates_are(muster):
    due = muster.json("new", "An issue", "--due", "2w")["dueDate"]
    assert muster.json("project", "create", "Atlas", "--target", "2w")["targetDate"] == due


def test_show_says_what_blocks_the_parent(muster):
    blocker = muster.new()
    epic = muster.new("Epic", "--blocked-by", blocker)
    shown = muster("show", muster.new("Part", "--parent", epic)).out
    assert f"its parent {epic} is blocked by {blocker}" in shown
    assert "Held up" not in muster("show", epic).out


def test_doctor_warns_of_a_write_from_the_future(muster, lark, clock):
    lark.new()
    assert "no lease runs out" not in muster("doctor").out
    clock.advance(days=365 * 100)
    lark.new()
    assert "no lease runs out" in " ".join(muster("doctor").out.split())


def test_a_worker_waits_for_the_answer(muster, owner):
    key = muster.new()

    def answer():
        (ask,) = eventually(lambda: owner.input_list()["questions"])
        owner.input_answer(requestId=ask["id"], answer={"kind": "text", "text": "Keep it"})

    with ThreadPoolExecutor() as threads:
        answering = threads.submit(answer)
        assert muster("ask", key, "Keep the old endpoint?", "--wait").out == "Keep it\n"
        answering.result()


def test_several_asks_on_one_issue_are_told_apart(muster, as_owner):
    key = muster.new()
    first, second = (muster.json("ask", key, text)["requestId"] for text in ("One?", "Two?"))
    assert first[:8] in as_owner("answer", key, "yes", code=1).err
    as_owner("answer", first[:8], "--dismiss")
    assert as_owner("answer", key, "no").out == as_owner("answer", second, "revise").out
    assert as_owner("mailbox").err == "Nothing is waiting for you.\n"
    assert "→ Withdrawn: dismissed" in as_owner("mailbox", "--all").out


def test_the_owner_verifies_only_the_bundle_that_the_mailbox_showed(muster, as_owner):
    key = muster.new()
    assert "no evidence has been pushed" in muster.refused("bundle", "set", key)["message"]
    push(muster, key, "tests.log", "1 failed")
    muster("--as", "lark", "bundle", "set", key, "tests.log")
    muster("--as", "lark", "report", key, "result", "Merged", "--stage", "landed")
    offered = as_owner("mailbox").out.partition("It works: muster ")[2].splitlines()[0].split()

    latest = push(muster, key, "tests.log", "2 passed")
    bundle = muster.json("--as", "lark", "bundle", "set", key, "--gap", "Not on Windows")
    assert bundle["references"] == [latest]
    assert muster.refused("--as", "lark", "bundle", "check", key)["reason"] == "bundle_self_check"
    assert "checked by wren" in muster("--as", "wren", "bundle", "check", key, "Reran").out
    assert muster.refused(*offered, at_terminal=True)["reason"] == "bundle_superseded"

    card = as_owner("mailbox").out
    assert "\n  Merged\n" in card and "gap  Not on Windows" in card
    as_owner(*card.partition("It works: muster ")[2].splitlines()[0].split())
    assert muster.json("show", key)["stage"] == "owner-verified"


def test_only_the_lead_controls_a_run(muster):
    key = muster.new()
    muster("--as", "lark", "run", "start", key)
    assert muster.refused("run", "pause", key)["reason"] == "run_control_reserved"
    assert "now paused" in muster("--as", "lead", "run", "pause", key).out
    muster("--as", "lead", "run", "steer", key, "Leave the schema alone")
    muster("--as", "lead", "run", "resume", key)
    assert muster.json("--as", "lead", "run", "stop", key)["status"] == "canceled"
    assert "has no active run" in muster.refused("run", "update", key, "--tokens", "1")["message"]
    assert "refused: only the owner or the lead" in muster("log").out


def test_one_of_several_runs_is_named_by_its_short_id(muster):
    key = muster.new()
    parent = muster.json("run", "start", key)["id"]
    child = muster("run", "start", key, "--parent", parent[:8]).out.split()[2]
    assert re.search(rf"{child} \(\S+, a sub-run\)", muster("run", "finish", key, code=1).err)
    assert f"{child}  {parent[:8]}" in muster("run", "list").out
    assert "no run `deadbeef`" in muster("run", "finish", "deadbeef", code=1).err
    assert muster.json("run", "finish", child)["parentRunId"] == parent


def test_a_wake_is_heard_once(muster, as_owner, monkeypatch):
    muster("project", "create", "Atlas")
    key = muster.new("A", "--project", "Atlas")
    as_owner("--as", "owner", "comment", key, "Do this first")
    monkeypatch.setenv("MUSTER_AS", "lead")
    muster("wake", "route", "atlas", "maps")
    assert muster.json("wake", "wait", "--timeout", "0")["wakes"] == []
    heard = muster("wake", "wait", "--chat", "maps")
    assert "comment: Do this first" in heard.out
    confirmed = muster.json(*heard.err.partition("muster ")[2].split())
    assert confirmed["wakes"][0]["receivedAt"]


def test_cycles_are_planned_whole_or_not_at_all(muster):
    muster("project", "create", "Atlas", "--cycle-days", "14")
    muster("project", "edit", "atlas", "--summary", "Maps")
    assert "Maps" in muster("project", "list").out
    assert "14 days" in muster("project", "show", "atlas").out
    one, two = (muster.new(title, "--project", "Atlas") for title in "AB")
    assert muster.refused("cycle", "add", one)["reason"] == "cycle_planning_reserved"
    muster.refused("--as", "lead", "cycle", "add", one, "LOCAL-99")
    assert muster.keys("list", "cycle:current") == []

    muster("--as", "lead", "cycle", "add", one, two)
    muster("--as", "lead", "cycle", "remove", two)
    shown = muster("cycle", "show", "atlas").out
    assert f"Removed    {two}\nIn flight  {one}" in shown
    assert "Cycle 1 (current)" in muster("cycle", "list").out


def test_drift_names_each_kind_and_its_fix(muster, lark):
    """The fixtures' clock stands far in the past."""
    idle, closed = lark.new("Forgotten"), lark.new("Dropped")
    lark.save_lease(issueId=idle)
    lark.save_run(issueId=closed)
    lark.save_issue(id=closed, state="Canceled")
    parts = muster("drift").out.split("\n\n")
    assert [part.splitlines()[2].split()[0] for part in parts] == [idle, closed, idle]
    muster("claim", idle, "--release")
    muster("--as", "lead", "run", "stop", closed)
    assert muster("drift").out == "No drift.\n"
