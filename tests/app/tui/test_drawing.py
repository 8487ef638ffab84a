"""Work that is saved or put off must not leave the screen out of date."""

import asyncio

from textual import events

from app.tui.tabs import TABS


def test_a_scrolled_list_looks_as_it_would_if_drawn_afresh(terminal, lark):
    for number in range(60):
        lark.new(f"Issue {number}")
    tui = terminal()
    for keys in (["j"] * 50, ["k"] * 45, ["space", "tab"], ["T"], ["tab", "G"]):
        kept = tui.press(*keys).svg()
        tui.app.call_later(tui.app.pane.list.repaint)
        assert tui.settle().svg() == kept, keys


def test_a_line_longer_than_its_field_scrolls_with_the_cursor(terminal):
    tui = terminal((80, 24)).type("/" + "x" * 90 + " omega")
    assert "omega" in tui.lines[1] and "is:open" not in tui.lines[1]
    assert "is:open" in tui.press("home").lines[1]


def test_a_write_shows_while_a_key_is_held(terminal, lark):
    lark.new("First")
    tui = terminal()

    async def hold_until_shown():
        lark.new("Second")
        while len(tui.app.pane.list.window.rows) < 2:
            tui.app.post_message(events.Key("k", "k"))
            await asyncio.sleep(0.01)

    tui.run(asyncio.wait_for(hold_until_shown(), 30))
    assert "Second" in tui.settle().text


def test_a_dialog_that_is_read_between_frames_keeps_what_it_dims(terminal, lark):
    lark.new("Behind")
    tui = terminal().press("p")
    drawn = tui.svg()
    tui.app.screen.refresh()
    assert "Behind" in tui.text and tui.svg() == drawn


def test_every_tab_keeps_its_count_and_its_place_at_80_columns(terminal):
    tui = terminal((80, 24))
    tui.app.tab_bar.show_counts(dict.fromkeys(TABS, 12))
    assert tui.settle().lines[0].startswith("¹Issues·12 ²Mailbox·12 ³Ready·12")
    tui.app.tab_bar.show_counts(dict.fromkeys(TABS, 123))
    assert tui.settle().lines[0].rstrip().endswith("Drift·99+ Releases·123 Outbox·123")
    assert tui.click("Releases").app.tab_bar.active == "releases"
