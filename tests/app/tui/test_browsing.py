"""Finding one's way: the filter, views, the palette, the mouse and the user's own keys."""

import pytest

from app.tui.keymap import Keymap
from app.tui.tabs import whole_table
from store.model.refusals import BadInput
from tests.support.terminal import SMALL


@pytest.fixture
def issues(owner, lark):
    owner.save_project(name="Atlas")
    owner.create_issue_label(name="api")
    lark.new("Login timeout", priority=1, labels=["api"], assignee="me", project="Atlas")
    owner.new("Upload timeout", priority=2, state="Backlog")
    owner.new("Write the guide")
    owner.save_issue(id=owner.new("An abandoned idea"), state="Canceled")


def listed(tui):
    rows = tui.app.issues.rows.window.visible
    return [
        row.draw(99).plain.split("  ")[0] if row.is_heading else row.value.title for row in rows
    ]


def test_an_empty_store_says_how_to_start(terminal):
    tui = terminal()
    assert "muster import FILE" in tui.text
    assert tui.press("j", "G", "enter", "space", "p", "B", "l", ">", "B").toasts == []


def test_the_list_narrows_as_the_filter_is_typed(terminal, issues):
    tui = terminal().type("/time")
    assert listed(tui) == ["Login timeout", "Upload timeout"]
    assert listed(tui.type(" p:urgent label:api @lark")) == ["Login timeout"]
    assert len(listed(tui.press("escape"))) == 3
    assert listed(tui.type("/guide\n")) == ["Write the guide"]
    assert len(listed(tui.press("escape"))) == 3


def test_a_board_with_no_card_says_why(terminal, issues):
    tui = terminal().type("B/label:apo\n")
    assert "No issue matches" in tui.text and tui.text.count("did you mean `api`?") == 1
    assert "Backlog 1" in tui.press("escape").text and "No issue matches" not in tui.text
    assert tui.press("h").selected.title == "Upload timeout"


def test_a_boards_first_card_gets_the_cursor(terminal, owner):
    tui = terminal().press("B")
    owner.new("The first", state="In Progress")
    assert tui.settle().selected.title == "The first"


def test_the_filter_completes_words_and_explains_slips(terminal, issues):
    tui = terminal().press("/", *"lab", "tab", "tab", "enter")
    assert tui.app.issues.view.filter == "is:open label:api"
    assert "did you mean `api`?" in tui.press("escape").type("/label:apo").text


def test_grouping_sorting_and_the_project(terminal, issues):
    tui = terminal().type("zstatus\n")
    assert listed(tui) == ["Backlog", "Upload timeout", "Todo", "Login timeout", "Write the guide"]
    assert "Todo  2" in tui.text and "2 of 3" in tui.press("j").text
    assert listed(tui.type("znothing\nSnewest\n"))[0] == "Write the guide"
    assert listed(tui.type("wAtlas\n")) == ["Login timeout"]
    assert listed(tui.type("wno pro\n")) == ["Write the guide", "Upload timeout"]


def test_views_are_saved_and_the_last_is_there_after_a_restart(terminal, issues):
    terminal().type("/timeout\nWSlow things\nvClosed\nT").close()
    tui = terminal()
    assert (listed(tui), tui.app.theme) == (["An abandoned idea"], "muster-light")
    assert listed(tui.type("vslow\n")) == ["Login timeout", "Upload timeout"]
    assert "Slow things" not in tui.type(":delete a saved\n\nv").text


def test_the_palette_runs_commands_and_jumps_outside_the_view(terminal, owner, issues):
    tui = terminal().type(":priority\nlow\n")
    assert owner.get_issue(id="LOCAL-1")["priority"] == 4
    assert tui.type(":local-3\n").selected.title == "Write the guide"
    assert tui.type(":abandoned\n").selected.title == "An abandoned idea"
    assert len(listed(tui.press("escape", "escape"))) == 3


def test_a_narrow_terminal_swaps_the_list_for_the_detail(terminal, issues):
    tui = terminal(SMALL)
    assert "Activity" not in tui.text
    assert "Activity" in tui.press("enter").text and "Upload timeout" not in tui.text
    assert "Upload timeout" in tui.press("J").text
    assert "Write the guide" in tui.press("escape").text


def test_a_long_description_scrolls_to_its_end(terminal, owner):
    owner.new(description="\n\n".join(f"Paragraph {n} of Vec<T>." for n in range(1000)))
    tui = terminal().press("tab", "ctrl+d")
    assert "Paragraph 0 " not in tui.text
    assert "Paragraph 999 of Vec<T>." in tui.press("G").text


def test_the_mouse(terminal, owner, issues):
    owner.save_issue(id="LOCAL-3", parentId="LOCAL-4")
    tui = terminal().click("Write the guide")
    assert tui.selected.identifier == "LOCAL-3"
    tui.click("priority").click("2 High")
    assert owner.get_issue(id="LOCAL-3")["priority"] == 2
    assert tui.click("An abandoned idea").selected.identifier == "LOCAL-4"


def test_the_users_keys_rule_the_keyboard_the_footer_and_the_help(terminal, issues, tmp_path):
    (tmp_path / "keys.toml").write_text('issue.comment = "j"\n[move]\nlast = ["Ctrl+E"]')
    tui = terminal(keymap=Keymap.load(tmp_path / "keys.toml", whole_table))
    assert "j comment" in tui.lines[-1]
    assert tui.press("G", "c").selected.identifier == "LOCAL-1"
    assert "Comment on LOCAL-3" in tui.press("ctrl+e", "j").text
    assert "^e " in tui.press("escape", "?").app.screen.document.text


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ('issue.coment = "x"', "did you mean `issue.comment`"),
        ('issue.comment = "ctlr+x"', "did you mean `ctrl\\+x`"),
        ("issue.comment = 3", "takes keys in quotes"),
        ("issue.comment = x", "line 1"),
    ],
)
def test_a_slip_in_the_key_settings_is_named(tmp_path, settings, advice):
    (tmp_path / "keys.toml").write_text(settings)
    with pytest.raises(BadInput, match=advice):
        Keymap.load(tmp_path / "keys.toml", whole_table)
