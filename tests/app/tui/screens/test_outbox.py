import pytest

from app.days import due_day
from app.tui.outbox.amending import with_both
from store.model import times
from tests.support.terminal import LARGE
from tests.support.triage import MINE, THEIRS, fill_outbox, queue


@pytest.fixture
def stuck(terminal, lark, keys):
    def stuck(size=LARGE):
        tui = terminal(size)
        fill_outbox(tui, lark, keys)
        return tui.press("7")

    return stuck


def test_pictures(stuck, size, picture):
    tui = stuck(size)
    assert "My description" in tui.text and "Theirs, by lark" in tui.text
    assert tui.svg() == picture(name="conflict")
    assert "<<<<<<< mine" in tui.press("e").text
    assert tui.svg() == picture(name="edit")
    assert "when you are back online" in tui.press("escape", "G").text
    assert tui.svg() == picture(name="offline")
    assert "Discard 1 edit?" in tui.press("d").text
    assert tui.svg() == picture(name="discard")


def test_keeping_mine_frees_what_it_held(stuck, owner, keys):
    tui = stuck().press("ctrl+a", "m", "O")
    assert owner.get_issue(id=keys["van-height"])["description"] == MINE
    assert owner.get_issue(id=keys["api-docs"])["priority"] == 1
    assert "Every edit has reached the store" in tui.text


def test_settling_one_moves_on_to_the_next(stuck):
    assert stuck().press("m").selected.conflicts[0]["field"] == "priority"


def test_taking_theirs_sends_the_rest_and_asks_before_text_is_lost(stuck, owner, keys):
    tui = stuck().press("t")
    assert "will be gone" in tui.text
    tui.press("enter", "t", "O")
    assert owner.get_issue(id=keys["van-height"])["description"] == THEIRS
    assert "web" in owner.get_issue(id=keys["api-docs"])["labels"]
    assert owner.get_issue(id=keys["api-docs"])["priority"] == 3


def test_editing_a_text_insists_that_it_is_settled(stuck, owner, keys):
    tui = stuck().press("e", "ctrl+s")
    assert "delete the marks" in tui.toasts[-1]
    tui.press("f7").paste("Ask first; the limit is 2.1 m.").press("ctrl+s", "O")
    assert owner.get_issue(id=keys["van-height"])["description"] == "Ask first; the limit is 2.1 m."


def test_editing_a_value_and_discarding(stuck, owner, keys):
    tui = stuck().press("j", "j", "d", "enter", "G", "d", "enter")
    tui.press("g", "j", "e", "4", "enter", "O")
    assert owner.get_issue(id=keys["api-docs"])["priority"] == 4
    assert owner.list_comments(issueId=keys["refunds"])["comments"] == []
    assert tui.press("g", "i").selected.identifier == keys["van-height"]


def test_a_refusal_is_told_in_words_and_can_be_resent(blank, terminal, owner):
    first, second = owner.new("[/]First"), owner.new("Second")
    tui = terminal().press("O")
    queue(tui, ("save_issue", {"id": first, "blockedBy": [second]}))
    owner.save_issue(id=second, blockedBy=[first])
    tui.press("O").press("7")
    assert "The store refused it" in tui.text and "[/]First" in tui.text
    owner.save_issue(id=second, removeBlockedBy=[first])
    tui.settle().press("r")
    assert len(owner.get_issue(id=first)["blockedBy"]) == 1


def test_a_short_value_is_amended_beside_theirs_and_a_day_may_be_a_word(blank, terminal, owner):
    key = owner.new()
    tui = terminal().type("OD2031-01-01\n")
    owner.save_issue(id=key, dueDate="2032-02-02")
    tui.press("O").press("7", "e")
    assert "This replaces theirs: 2032-02-02" in tui.text and "enter resend" in tui.text
    tui.press("ctrl+u").type("tomorrow\n")
    assert owner.get_issue(id=key)["dueDate"] == due_day("tomorrow", times.now(tui.tracker.clock))


def test_only_the_lines_that_differ_are_marked():
    assert with_both("a\nb\nc", "a\nB\nc") == "a\n<<<<<<< mine\nb\n=======\nB\n>>>>>>> theirs\nc"
