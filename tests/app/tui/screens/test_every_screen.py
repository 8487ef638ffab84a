import re

import pytest

from tests.support.terminal import SMALL
from tests.support.triage import queue

EMPTY = {
    "2": "Nothing waits for you",
    "3": "Nothing is ready",
    "4": "Cycles belong to projects",
    "5": "Nothing has drifted",
    "6": "No releases yet",
    "7": "Every edit has reached the store",
}


def test_an_empty_screen_explains_itself_and_its_keys_are_harmless(blank, terminal, picture):
    tui = terminal(SMALL)
    for tab, words in EMPTY.items():
        assert words in tui.press(tab).text
        assert tui.svg() == picture(name=words)
        tui.press(*"jkGylrdvifxtm.>-+[]C", "enter", "space", "tab", "escape")
        assert words in tui.text and not tui.toasts


@pytest.mark.parametrize("nasty", ["[/] see [b + c [red]x \\", "\x1b[2J\x1b]0;x\x07[/"])
def test_users_text_stays_text(terminal, owner, lark, keys, nasty):
    for name in ("waiting-list", "apple-pay", "double-booking", "pdf-fonts", "refund-queue"):
        lark.save_issue(id=keys[name], title=nasty)
    owner.save_project(id="Crossings", name=f"A {nasty}")
    tui = terminal().press("O")
    queue(tui, ("save_comment", {"issueId": keys["apple-pay"], "body": nasty}))
    shown = re.sub("[\x1b\x07]", "\ufffd", nasty)
    for tab in EMPTY:
        assert shown in tui.press(tab).text and "\x1b" not in tui.text


def test_a_long_list_is_read_only_as_far_as_it_is_shown(blank, terminal, lark):
    key = lark.new()
    for number in range(150):
        lark.post_issue_ask(issueId=key, purpose="decision", body=f"Question {number}?")
    tui = terminal(SMALL).press("2")
    assert len(tui.app.pane.list.window.source._rows) < 75
    assert "Question 149?" in tui.press("G").text
    assert "Question 148?" in tui.press("k").text
