"""Text being written is never lost, and never overwrites anyone unseen."""

import pytest


@pytest.fixture
def key(lark):
    return lark.new("Slow start", description="It takes a minute.")


def bodies(client, key):
    return [comment["body"] for comment in client.list_comments(issueId=key)["comments"]]


def test_a_draft_survives_escape_and_a_restart_and_goes_once_posted(terminal, lark, key):
    terminal().press("c", *"Half a", "escape").close()
    tui = terminal().press("c")
    assert "Your draft was kept" in tui.text
    tui.type(" thought").press("ctrl+s", "c")
    assert bodies(lark, key) == ["Half a thought"]
    assert tui.app.screen.draft.body == ""


def test_a_draft_is_on_disk_while_its_dialog_is_still_open(terminal, key):
    terminal().type("cUnsaved")
    assert terminal().press("c").app.screen.draft.body == "Unsaved"


def test_a_draft_is_discarded_only_after_a_question(terminal, key):
    tui = terminal().type("cOops").press("ctrl+r", "escape")
    assert tui.app.screen.draft.body == "Oops"
    assert tui.press("ctrl+r", "enter", "c").app.screen.draft.body == ""


def test_an_old_draft_does_not_overwrite_a_later_edit(terminal, lark, key):
    tui = terminal().press("e", *" today", "escape")
    lark.save_issue(id=key, title="Fast start")
    tui.settle().press("e", "enter")
    assert lark.get_issue(id=key)["title"] == "Fast start"
    [entry] = tui.workspace.replica.entries()
    assert (entry.state, entry.arguments["title"]) == ("refused", "Slow start today")
    assert "1 refused" in tui.press("j").text


def test_only_the_field_that_was_changed_is_sent(terminal, lark, key):
    tui = terminal().press("e", "tab", *" Or two.")
    lark.save_issue(id=key, title="Fast start")
    tui.settle().press("ctrl+s")
    issue = lark.get_issue(id=key)
    assert (issue["title"], issue["description"]) == ("Fast start", "It takes a minute. Or two.")


def test_the_users_editor_gets_the_title_and_description(terminal, lark, key, monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "sed -i.old -e s/Slow/Cold/ -e s/minute/day/")
    terminal().press("e", "ctrl+o", "ctrl+s")
    issue = lark.get_issue(id=key)
    assert (issue["title"], issue["description"]) == ("Cold start", "It takes a day.")


def test_an_editor_that_fails_leaves_the_draft(terminal, key, monkeypatch):
    monkeypatch.setenv("VISUAL", "false")
    tui = terminal().type("cMine").press("ctrl+o")
    assert tui.toasts == ["`false` did not save. Your draft is as it was"]
    assert tui.app.screen.draft.body == "Mine"


def test_a_composer_says_what_it_is_written_about(terminal, lark):
    lark.save_comment(issueId=lark.new("The kiosk jams"), body="It prints twice. " * 9)
    tui = terminal((80, 24)).press("R", "enter")
    assert "Reply to lark on LOCAL-1" in tui.text
    assert "…" in next(line for line in tui.lines if "It prints twice." in line)
    lines = tui.press("escape", "N").lines
    heading = next(n for n, line in enumerate(lines) if "New sub-issue of LOCAL-1" in line)
    assert "│  The kiosk jams" in lines[heading + 1]
