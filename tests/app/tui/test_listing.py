"""However a view is walked, it shows the rows that sorting every issue would."""

import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tui.issues.catalogue import Ordered
from app.tui.issues.listing import Listing, query_of
from app.tui.issues.view import GROUPINGS, SORTS, View
from app.tui.widgets.rows import FixedRows, Row
from app.tui.widgets.window import Window
from store.model.records import Issue


def test_every_grouping_and_sort_reads_the_same_in_both_directions(terminal, owner, lark):
    rng = random.Random(1)
    owner.save_project(name="Atlas")
    for _ in range(40):
        lark.new(
            priority=rng.randrange(5),
            state=rng.choice(["Backlog", "In Progress", "Canceled"]),
            project=rng.choice(["Atlas", None]),
            assignee=rng.choice(["me", None]),
        )
    for number in rng.sample(range(1, 41), 15):
        lark.save_issue(id=f"LOCAL-{number}", title="Changed")
    workspace = terminal().workspace
    for view in (View(group=group, sort=sort) for group in GROUPINGS for sort in SORTS):
        grouping, sort = GROUPINGS[view.group], SORTS[view.sort]
        with workspace.reading() as tx:
            listing = Listing(workspace, tx, view, query_of(tx, view), {})
            listing.sizes |= listing.tally(tx)
            ordered = Ordered(listing, {each: listing.ids_in(tx, each) for each in listing.titles})
            issues = sorted(tx.find(Issue, "open = 1"), key=sort.position, reverse=sort.descending)
        expected = []
        for group in listing.titles:
            if members := [each.id for each in issues if grouping.value_of(each) == group]:
                expected += [f"heading:{group}"] * bool(grouping.column) + members
        for rows, step in product((listing, ordered), (1, 3)):
            down, up = rows.after(None, step), rows.before(None, step)
            while more := rows.after(down[-1], step):
                down += more
            while more := rows.before(up[0], step):
                up[:0] = more
            assert [row.key for row in down] == [row.key for row in up] == expected, view
            with workspace.reading() as tx:
                assert rows.place_of(tx, down[-1].value) == len(issues)


def test_a_search_for_a_common_word_reads_the_same_as_the_index(terminal, lark):
    for number in range(30):
        lark.new("Slow login" if number % 3 else "Other", priority=number % 5)
    workspace = terminal().workspace
    for view in (View("log", group=group, sort=sort) for group in GROUPINGS for sort in SORTS):
        with workspace.reading() as tx:
            listing = Listing(workspace, tx, view, query_of(tx, view), {})
            indexed = [each for group in listing.titles for each in listing.ids_in(tx, group)]
        down, up = listing.after(None, 3), listing.before(None, 3)
        while more := listing.after(down[-1], 3):
            down += more
        while more := listing.before(up[0], 3):
            up[:0] = more
        assert len(indexed) == 20
        for rows in (down, up):
            assert [row.key for row in rows if not row.is_heading] == indexed, view


def test_a_slow_view_still_follows_edits_and_new_issues(terminal, lark, monkeypatch):
    monkeypatch.setattr("app.tui.issues.catalogue.SLOW_SECONDS", 0)
    first, second = lark.new("First"), lark.new("Second")
    tui = terminal().press("j")
    assert isinstance(tui.app.pane.list.window.source, Ordered)
    assert "1 of 2" in tui.type("p1\n").text and tui.selected.identifier == first
    lark.save_issue(id=second, state="Canceled")
    assert "Second" not in tui.settle().text
    assert tui.type("nThird\nB>").selected.title == "Third"
    assert "In Progress 1" in tui.text


def test_a_list_at_its_top_shows_the_rows_that_arrive_above_the_cursor():
    window = Window()
    window.height = 20
    window.reload(numbered(range(15, 100)))
    window.reload(numbered(range(1, 100)))
    assert [row.value for row in window.visible] == list(range(1, 21))
    assert window.current.value == 15


def numbered(numbers):
    """Every seventh row is a heading."""
    return FixedRows(Row(str(n), str, n, is_heading=n % 7 == 0) for n in numbers)


@given(st.integers(2, 400), st.integers(1, 30), st.lists(st.integers(-60, 60), max_size=40))
def test_the_window_follows_the_cursor_and_stays_small(length, height, moves):
    window = Window()
    window.height = height
    window.reload(numbered(range(length)))
    stops = [n for n in range(length) if n % 7]
    for steps in moves:
        target = window.current.value + steps
        window.move(steps)
        assert abs(window.current.value - max(stops[0], min(target, stops[-1]))) <= 1
        shown = [row.value for row in window.visible]
        assert shown == list(range(shown[0], shown[0] + min(height, length)))
        assert window.current in window.visible and len(window.rows) <= 200


@pytest.mark.parametrize(("gone", "next_up"), [({30}, 31), ({30, 31, 32}, 33), (range(30, 50), 29)])
def test_the_cursor_takes_the_neighbour_of_a_row_that_has_gone(gone, next_up):
    window = Window()
    window.height = 10
    window.reload(numbered(range(50)))
    window.select("30")
    window.reload(numbered(n for n in range(50) if n not in gone))
    assert window.current.value == next_up
