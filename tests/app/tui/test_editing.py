"""Each editing key, checked in the store."""

from datetime import date

import pytest

from tests.support.proving import bundle


@pytest.fixture
def key(lark):
    return lark.new("Slow start", description="It takes a minute.")


def bodies(client, key):
    return [comment["body"] for comment in client.list_comments(issueId=key)["comments"]]


def test_a_new_issue_typed_in_one_burst_fires_no_shortcut(terminal, owner, key):
    tui = terminal()
    tui.press(
        *"nQuit exploxx", "backspace", "backspace", *"des", "tab", *"sq", "enter", "x", "ctrl+s"
    )
    made = owner.get_issue(id="LOCAL-2")
    assert (made["title"], made["description"]) == ("Quit explodes", "sq\nx")
    assert made["createdByActor"]["id"] == "owner"
    assert tui.selected.identifier == "LOCAL-2"


def test_a_new_issue_needs_a_title_and_keeps_its_text_meanwhile(terminal, owner):
    tui = terminal().press("n", "tab", *"Details", "ctrl+s")
    assert tui.toasts == ["Give the issue a title"]
    tui.press("tab", *"Named", "enter")
    assert owner.get_issue(id="LOCAL-1")["description"] == "Details"


def test_new_issues_join_the_project_in_view_or_their_parents(terminal, owner):
    owner.save_project(name="Atlas")
    terminal().type("watl\nnParent\nNChild\n")
    parent, child = (owner.get_issue(id=key) for key in ("LOCAL-1", "LOCAL-2"))
    assert parent["project"] == child["project"] == "Atlas"
    assert child["parentId"] == parent["id"]


@pytest.mark.parametrize(
    ("typed", "field", "value"),
    [
        ("p1\n", "priority", 1),
        ("plow\n", "priority", 4),
        ("sprog\n", "state", "In Progress"),
        ("alark\n", "assignee", "lark"),
        ("ame\n", "assignee", "Owner"),
        ("mAtlas\n", "project", "Atlas"),
        ("Lflaky\n", "labels", ["flaky"]),
        ("D2026-04-01\n", "dueDate", "2026-04-01"),
        ("#2,5\n", "estimate", 2.5),
        ("e again\n", "title", "Slow start again"),
    ],
)
def test_a_field_is_set_and_undone(terminal, owner, key, typed, field, value):
    before = owner.get_issue(id=key)[field]
    tui = terminal().type(typed)
    assert owner.get_issue(id=key)[field] == value
    tui.press("u")
    assert owner.get_issue(id=key)[field] == before
    assert tui.press("u").toasts == ["There is nothing to undo"]


def test_typing_replaces_an_estimate_or_a_due_date(terminal, owner, key):
    owner.save_issue(id=key, estimate=1, dueDate="2026-04-01")
    terminal().type("#3\nD2026-05-01\n")
    issue = owner.get_issue(id=key)
    assert (issue["estimate"], issue["dueDate"]) == (3, "2026-05-01")


def test_undo_leaves_what_someone_changed_since(terminal, lark, key):
    tui = terminal().type("p1\n")
    lark.save_issue(id=key, priority=3)
    assert "did not go through" in tui.settle().press("u").toasts[0]
    assert lark.get_issue(id=key)["priority"] == 3


def test_a_bad_value_is_refused_and_stays_to_be_corrected(terminal, owner, key):
    tui = terminal().type("D2026-04-1x\n")
    assert "is not a day" in tui.toasts[0]
    tui.press("backspace", "5", "enter").type("#many\n")
    assert owner.get_issue(id=key)["dueDate"] == "2026-04-15"
    assert "is a number" in tui.toasts[1]


def test_several_labels_change_at_once(terminal, owner):
    for name in ("api", "bug", "ui"):
        owner.create_issue_label(name=name)
    key = owner.new(labels=["bug"])
    tui = terminal().press("L", "tab", *"api", "tab", *"fresh", "tab")
    assert "[x] fresh" in tui.text
    tui.type("ui\n")
    assert owner.get_issue(id=key)["labels"] == ["api", "fresh", "ui"]


def test_a_comment_and_its_reply(terminal, owner, key):
    tui = terminal().type("cWhy?").press("ctrl+s").type("R\nBecause.").press("ctrl+s")
    reply, first = owner.list_comments(issueId=key)["comments"]
    assert (first["body"], reply["body"], reply["parentId"]) == ("Why?", "Because.", first["id"])
    assert "│ │ Because." in tui.text
    tui.press("u")
    assert bodies(owner, key) == ["Why?"]


def test_completing_a_chore_says_first_that_it_has_no_evidence(terminal, owner, key):
    tui = terminal().press("x")
    assert "LOCAL-1 has no evidence" in tui.text
    assert tui.press("escape") and owner.get_issue(id=key)["state"] == "Todo"
    done = tui.press("x", "enter") and owner.get_issue(id=key)
    assert (done["stage"], done["bundle"]["gaps"]) == ("owner-verified", ["no evidence attached"])


def test_evidence_that_arrives_during_the_question_is_not_verified_unseen(terminal, lark, key):
    tui = terminal().press("x")
    bundle(lark, key)
    tui.settle().press("enter")
    assert "has changed since you looked" in tui.toasts[0]
    assert lark.get_issue(id=key)["state"] == "Todo"
    assert "Bundle by lark · not checked yet" in tui.press("escape", "x").text


def test_relations_are_set_by_search_and_followed(terminal, owner):
    epic, blocker, key = owner.new("The epic"), owner.new("A broken lock"), owner.new("Task")
    tui = terminal().type("^epic\nbbroken\n")
    issue = owner.get_issue(id=key, includeRelations=True)
    assert issue["parent"]["identifier"] == epic
    assert [each["identifier"] for each in issue["relations"]["blockedBy"]] == [blocker]
    assert tui.type("olock\n").selected.identifier == blocker
    assert f"closing it frees {key}" in tui.text
    tui.type("bTask\n")
    assert "loop of blockers" in tui.toasts[0]
    tui.press("escape", "escape", "g").type("b\n^\n")
    issue = owner.get_issue(id=key, includeRelations=True)
    assert (issue["parent"], issue["relations"]["blockedBy"]) == (None, [])


def test_a_duplicate_names_its_original(terminal, owner, key):
    copy = owner.new("Starts slowly")
    terminal().type("sdup\n1\n")
    issue = owner.get_issue(id=copy, includeRelations=True)
    assert (issue["state"], issue["relations"]["duplicateOf"]["identifier"]) == ("Duplicate", key)


def test_earlier_text_is_read_and_restored(terminal, lark, key):
    lark.save_issue(id=key, description="Gone.")
    tui = terminal().press("H")
    assert "replaced by lark" in tui.text
    assert "An earlier description" in tui.press("enter").text
    tui.press("enter")
    assert lark.get_issue(id=key)["description"] == "It takes a minute."


def test_marked_issues_are_edited_and_undone_together(terminal, owner):
    keys = [owner.new(f"Issue {n}", priority=3) for n in range(5)][::-1]

    def priorities():
        return [owner.get_issue(id=key)["priority"] for key in keys]

    tui = terminal().press("space", "j", "space", "j", "V")
    assert "4 marked" in tui.text
    tui.type("p1\n")
    assert priorities() == [1, 3, 1, 1, 1]
    tui.press("u")
    assert priorities() == [3] * 5
    tui.press("escape", "ctrl+a", "y")
    assert tui.app.clipboard.split() == keys
    tui.type("cSeen").press("ctrl+s")
    assert [bodies(owner, key) for key in keys] == [["Seen"]] * 5


def test_a_new_filter_drops_marks_that_it_would_hide(terminal, owner):
    shown, hidden = owner.new("Shown"), owner.new("Hidden")
    terminal().press("space").type("/shown\np1\n")
    assert [owner.get_issue(id=key)["priority"] for key in (shown, hidden)] == [1, 0]


def test_a_card_moves_across_the_board_with_the_cursor(terminal, owner, key):
    tui = terminal().press("B", ">", ">")
    assert owner.get_issue(id=key)["state"] == "In Review"
    tui.press("<")
    assert owner.get_issue(id=key)["state"] == "In Progress"
    assert tui.press("h").app.pane.selected_issues() == []
    assert tui.press("l", "B").selected.identifier == key


def test_a_due_date_may_be_a_word_and_escape_clears_the_complaint(terminal, owner):
    key = owner.new()
    tui = terminal().type("Dsoon\n")
    assert "is not a day" in tui.toasts[0]
    assert tui.press("escape").toasts == []
    tui.type("Dfri\n")
    assert date.fromisoformat(owner.get_issue(id=key)["dueDate"]).weekday() == 4
