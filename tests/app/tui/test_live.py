"""Other writers, and working offline."""

from app.tui.live import MOST_ANNOUNCED
from tests.support.calling import keys


def test_selection_scroll_and_draft_stay_while_an_agent_adds_rows_above(terminal, lark):
    for number in range(80):
        lark.new(f"Issue {number}")
    tui = terminal().press(*"j" * 60, *"k" * 21, "c", *"Half a")
    window = tui.app.pane.list.window
    before = (tui.selected.id, [row.key for row in window.visible])
    for number in range(5):
        lark.new(f"Urgent {number}", priority=1)
    tui.settle().type(" thought")
    assert (tui.selected.id, [row.key for row in window.visible]) == before
    assert "45 of 85" in tui.press("ctrl+s").text
    assert lark.list_comments(issueId="LOCAL-41")["comments"][0]["body"] == "Half a thought"


def test_a_picker_edits_the_issue_it_was_opened_on_even_if_that_leaves_the_list(terminal, lark):
    other, key = lark.new("Other"), lark.new("Chosen")
    tui = terminal().press("p")
    lark.save_issue(id=key, state="Canceled")
    tui.settle().type("1\n")
    assert [lark.get_issue(id=each)["priority"] for each in (key, other)] == [1, 0]
    assert tui.selected.identifier == other


def test_a_marked_issue_that_leaves_the_list_loses_its_mark(terminal, lark):
    stays, leaves = lark.new("Stays"), lark.new("Leaves")
    tui = terminal().press("ctrl+a")
    lark.save_issue(id=leaves, state="Canceled")
    tui.settle().type("sprogress\n")
    states = [lark.get_issue(id=key)["state"] for key in (stays, leaves)]
    assert states == ["In Progress", "Canceled"]


def test_offline_edits_show_at_once_and_land_once_after_a_restart(terminal, owner, lark):
    first = lark.new("First")
    tui = terminal().type("Op1\nnWritten offline\ncAnd said").press("ctrl+s", "j")
    assert "NEW-1" in tui.text and "○ offline · 3 pending" in tui.text
    lark.new("Meanwhile")
    assert "Meanwhile" not in tui.settle().text
    tui.close()
    tui = terminal()
    assert keys(owner.list_issues()) == [first, "LOCAL-3", "LOCAL-2"]
    assert [c["body"] for c in owner.list_comments(issueId="LOCAL-3")["comments"]] == ["And said"]
    assert tui.lines[-1].endswith("● live ")


def test_one_key_goes_back_online(terminal, lark):
    key = lark.new()
    tui = terminal().type("Op2\n")
    assert lark.get_issue(id=key)["priority"] == 0
    tui.press("O")
    assert lark.get_issue(id=key)["priority"] == 2


def test_only_a_new_ask_rings_the_bell(terminal, lark, monkeypatch):
    key = lark.new()
    lark.post_issue_ask(issueId=key, purpose="decision", body="An old question")
    tui, rings = terminal(), []
    monkeypatch.setattr(tui.app, "bell", lambda: rings.append("ring"))
    assert tui.toasts == []
    lark.post_issue_ask(issueId=key, purpose="decision", body="Tabs or [b]spaces?")
    assert "Tabs or [b]spaces?" in tui.settle().toasts[0]
    assert (rings, "Mailbox·2" in tui.lines[0]) == (["ring"], True)


def test_a_toast_points_to_the_mailbox_only_from_other_screens(terminal, lark):
    key, tui = lark.new(), terminal()
    lark.post_issue_ask(issueId=key, purpose="decision", body="Tabs?")
    assert tui.settle().toasts[-1] == "Tabs?\nPress 2 for the Mailbox."
    tui.press("2")
    lark.post_issue_ask(issueId=key, purpose="decision", body="Spaces?")
    assert tui.settle().toasts[-1] == "Spaces?"


def test_going_to_the_mailbox_takes_its_toasts_away_and_no_others(terminal, lark):
    key = lark.new()
    tui = terminal().press("R")
    lark.post_issue_ask(issueId=key, purpose="decision", body="Tabs?")
    assert "Press 2 for the Mailbox" in tui.settle().press("3").text
    assert "Press 2" not in tui.press("2").text
    assert tui.toasts == [f"{key} has no comments to reply to"]


def test_going_to_the_outbox_takes_its_toast_away(terminal, lark):
    key = lark.new()
    tui = terminal().type("Op1\n")
    lark.save_issue(id=key, priority=3)
    assert "Press 7 for the Outbox" in tui.press("O").text
    assert "Press 7" not in tui.press("7").text


def test_answering_the_newest_of_many_asks_announces_no_old_one(terminal, lark):
    for key in (lark.new() for _ in range(MOST_ANNOUNCED + 1)):
        lark.post_issue_ask(issueId=key, purpose="decision", body="Tabs?")
    tui = terminal().press("2", "G", "y")
    assert (tui.app.tab_bar.counts["mailbox"], tui.toasts) == (MOST_ANNOUNCED, [])
    lark.post_issue_ask(issueId=lark.new(), purpose="decision", body="Spaces?\n\n- Or *tabs*")
    assert tui.settle().toasts == ["Spaces?"]


def test_behind_a_dialog_rows_wait_but_an_ask_is_announced(terminal, lark):
    key = lark.new("First")
    tui = terminal().press("p")
    lark.new("Second")
    lark.post_issue_ask(issueId=key, purpose="decision", body="Tabs?")
    assert "Second" not in tui.settle().text and "Tabs?" in tui.toasts[0]
    assert "Second" in tui.press("escape").text
