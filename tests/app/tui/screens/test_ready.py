from tests.support.calling import keys as keys_of
from tests.support.terminal import SMALL

TO_LARK = ["3", "f", "j", "j", "j"]


def run_on(owner, key):
    return owner.list_runs(issueId=key)["runs"][0]


def test_pictures(terminal, size, picture):
    tui = terminal(size).press("3", "j")
    assert "which has a higher priority" in tui.text
    assert tui.svg() == picture(name="queue")
    assert "at a gate" in tui.press("f", "j", "j").text
    assert tui.svg() == picture(name="fleet")
    assert "Stop wren on" in tui.press("x").text
    assert tui.svg() == picture(name="stop")
    assert "Release wren's lease?" in tui.press("escape", "r").text
    assert tui.svg() == picture(name="release")
    assert "Steer wren on" in tui.press("escape", "s").text
    assert tui.svg() == picture(name="steer")


def test_the_queue_is_the_one_that_agents_get_and_says_why(terminal, owner):
    tui = terminal().press("3")
    rows = [row for row in tui.app.pane.queue.window.rows if not row.is_heading]
    assert [row.value.entry.issue.identifier for row in rows] == keys_of(owner.list_ready_issues())
    reasons = [row.value.reason.rpartition("which ")[2] for row in rows]
    assert reasons[:6] == [
        "the next claim takes it",
        "has a higher priority",
        "has a higher priority",
        "has waited longer",
        "has waited longer",
        "is in the current cycle",
    ]


def test_a_claim_moves_an_issue_from_the_queue_to_the_fleet(terminal, wren, keys):
    tui = terminal().press("3", "j")
    wren.claim_next_issue()
    tui.settle()
    assert (tui.selected.entry.issue.identifier, tui.selected.number) == (keys["van-height"], 1)
    assert "no run" in tui.text


def test_a_priority_reorders_the_queue(terminal, owner, keys):
    tui = terminal().press("3", "j", "p", "1", "enter")
    assert tui.selected.number == 1
    assert keys_of(owner.list_ready_issues())[0] == keys["van-height"]


def test_each_control_reaches_the_store(terminal, owner, keys):
    key = keys["refund-queue"]
    tui = terminal(SMALL).press(*TO_LARK, "p")
    assert run_on(owner, key)["paused"] and "paused" in tui.text
    tui.press("p")
    assert not run_on(owner, key)["blocked"]
    tui.press("s").type("Cap the retries").press("ctrl+s")
    steered = owner.list_issue_events(issueId=key)["events"][-1]
    assert (steered["type"], steered["body"]) == ("steer", "Cap the retries")
    tui.press("r", "enter")
    assert "lease" not in owner.get_issue(id=key)
    tui.press("x", "enter")
    assert run_on(owner, key)["status"] == "canceled"


def test_controls_say_that_they_need_the_store(terminal, owner, keys):
    tui = terminal().press("O", *TO_LARK, "p")
    assert "offline" in tui.toasts[-1]
    tui.press("O")
    assert not run_on(owner, keys["refund-queue"])["blocked"]


def test_steering_that_is_refused_keeps_its_words(terminal):
    tui = terminal().press(*TO_LARK, "s").paste("Far too long. " * 300).press("ctrl+s")
    assert "4000" in tui.toasts[-1].replace(",", "")
    assert "Far too long." in tui.press("s").text


def test_one_project_and_its_issue(terminal, keys):
    tui = terminal(SMALL).press("3", "w").type("gang\n")
    assert "Wallet payments" not in tui.text and "1 run" in tui.text
    assert "Profile an hour" in tui.press("tab", "enter", "G").text
    assert tui.press("i").selected.identifier == keys["battery"]


def test_an_empty_queue_says_whether_anything_is_open(blank, terminal, lark):
    tui = terminal().press("3")
    assert "No issue is open." in tui.text
    lark.save_lease(issueId=lark.new())
    assert "Every open issue is held" in tui.settle().text
