from tests.support.terminal import SMALL


def members(owner, when, project="Crossings"):
    return owner.get_cycle(id=when, project=project)["issues"]


def test_pictures(terminal, size, picture, owner):
    tui = terminal(size).press("4")
    summary = owner.get_cycle(id="current", project="Crossings")["summary"]
    assert tui.app.pane.chart.columns["current"].summary == summary
    assert tui.svg() == picture(name="current")
    assert "Rolled over" in tui.press("[").text
    assert tui.svg() == picture(name="previous")
    assert "Add to the next cycle" in tui.press("]", "]", "+").text
    assert tui.svg() == picture(name="add")


def test_planning_goes_down_the_list(terminal, owner, keys):
    tui = terminal().press("4", "j", ">", "-")
    assert keys["apple-pay"] in members(owner, "next")
    assert "cycleId" not in owner.get_issue(id=keys["van-height"])
    assert tui.selected.identifier == keys["refunds"]
    tui.press("u")
    assert keys["van-height"] in members(owner, "current")


def test_marked_issues_are_planned_together_offline(terminal, owner):
    tui = terminal(SMALL).press("O", "4", "]", "space", "space", ".")
    assert tui.app.pane.chart.columns["next"].summary["removed"] == members(owner, "next")
    tui.press("O")
    assert members(owner, "next") == []


def test_adding_by_key(terminal, owner, keys):
    terminal().press("4", "+").type(f"{keys['api-docs']}\n")
    assert keys["api-docs"] in members(owner, "current")


def test_closed_work_is_not_planned(terminal, tracker):
    tui, before = terminal(), tracker.head().sync_id
    assert "only open work" in tui.press("4", "[", ">").toasts[-1]
    assert tracker.head().sync_id == before


def test_the_project_is_remembered_and_a_click_chooses_a_cycle(terminal, keys):
    terminal().press("4", "w").type("gang\n").close()
    tui = terminal().press("4").click("Next · 4")
    assert tui.press("i").selected.identifier == keys["head-count"]


def test_planning_starts_a_first_cycle(blank, terminal, owner):
    owner.save_project(name="[/]Atlas")
    key = owner.new(project="[/]Atlas")
    assert "[/]Atlas" in terminal().press("4", ".").text
    assert members(owner, "current", "[/]Atlas") == [key]


def test_the_cursor_keeps_its_line_when_its_issue_is_planned_far_away(blank, terminal, owner):
    owner.save_project(name="Atlas")
    for number in range(60):
        owner.new(f"Issue {number}", project="Atlas")
    tui = terminal(SMALL).press("4", ".", *"j" * 30)
    window = tui.app.pane.list.window
    line, following = window.cursor - window.top, window.rows[window.cursor + 1].key
    tui.press(".")
    assert (window.cursor - window.top, tui.selected.id) == (line, following)
