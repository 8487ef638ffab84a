"""Linear's wakes, scratch stores, and projects that live elsewhere."""

import pytest

from store.model.actors import Caller
from store.service.desk import Desk

PROJECT = "00000000-0000-4000-8000-00000000000a"


@pytest.fixture
def call(home, tracker, tmp_path):
    (folder := tmp_path / "handbook").mkdir()
    desk = Desk(home, tracker, folder)
    return lambda tool, **arguments: desk.call(Caller.named("owner"), tool, arguments)


def test_the_wake_settings_are_changed_in_the_store(terminal, call):
    tui = terminal().type(":linear\n")
    assert "no owner is named yet" in tui.text
    tui.type("addresses\nme@example.com, other@example.com\n").type("what\npriority\n")
    tui.type("default\n-2\n").type(f"route\n{PROJECT}\nferries\n")
    now = call("linear_wake")
    assert now["ownerEmails"] == ["me@example.com", "other@example.com"]
    assert (now["types"][-1], now["defaultChat"]) == ("priority", "global-default-2")
    assert [(route["projectId"], route["chat"]) for route in now["routes"]] == [
        (PROJECT, "ferries")
    ]
    assert "muster linear webhook" in tui.type("follow\n").toasts[0]


def test_a_project_that_lives_elsewhere_is_named(terminal, call):
    call("init_repository", backend="markdown")
    assert "Not shown here: handbook lives in Markdown files" in terminal().text


def test_a_scratch_store_offers_no_edits(terminal, home, lark):
    lark.new()
    home.is_scratch = True
    tui = terminal().type("pn")
    assert not tui.app.screen.is_modal
    assert "read-only" in tui.lines[-1] and "priority" not in tui.lines[-1]


def test_a_refused_wake_setting_comes_back_as_it_was_typed(terminal, call):
    tui = terminal().type(":linear\n").type("who\n")
    assert "owner, human or users' UUIDs" in tui.text
    assert "No actor `humans`" in tui.type(", humans\n").toasts[0]
    assert "owner, humans" in tui.text
    tui.press("backspace", "enter")
    assert call("linear_wake")["actors"] == ["owner", "human"]


def test_a_route_that_is_refused_asks_for_its_project_again(terminal, call):
    tui = terminal().type(":linear\n").type("route\n").type("Atlas\n").type("maps\n")
    assert "muster linear connect" in tui.toasts[0]
    assert "Route which project?" in tui.text and "Atlas" in tui.text
    tui.press("ctrl+u").paste(PROJECT).press("enter").type("maps\n")
    assert [(r["projectId"], r["chat"]) for r in call("linear_wake")["routes"]] == [
        (PROJECT, "maps")
    ]
