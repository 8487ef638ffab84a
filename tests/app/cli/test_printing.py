import os
import sys
import termios

import pytest
from rich.cells import cell_len

from app.cli import printing
from app.cli.printing import Toned

ROWS = [
    ["A-1", "日本語のタイトル", "x"],
    ["A-2", "family 👨‍👩‍👧 and cafe\u0301", "x"],
    ["A-3", "a title that is a good deal longer than a narrow terminal has room for", "x"],
]


@pytest.fixture
def terminal(monkeypatch):
    def attach(columns):
        termios.tcsetwinsize(screen, (24, columns))
        monkeypatch.setattr(sys, "stdout", screen)

    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    one, other = os.openpty()
    with open(one), open(other, "w") as screen:
        yield attach
        monkeypatch.undo()


def test_columns_line_up_and_fit_the_terminal(terminal, monkeypatch):
    assert ROWS[2][1] in printing.table(["Key", "Title", "N"], ROWS, "Title")
    terminal(40)
    monkeypatch.setenv("NO_COLOR", "1")
    lines = printing.table(["Key", "Title", "N"], ROWS, "Title").splitlines()
    assert {cell_len(line) for line in lines} == {40}
    assert "…" in lines[3]


def test_a_narrow_terminal_loses_the_last_columns_first(terminal, monkeypatch):
    terminal(48)
    monkeypatch.setenv("NO_COLOR", "1")
    rows = [[*row, "a label or two or three"] for row in ROWS]
    lines = printing.table(["Key", "Title", "N", "Labels"], rows, "Title").splitlines()
    assert lines[0].split() == ["KEY", "TITLE", "N"]
    assert max(map(cell_len, lines)) == 48


def test_colour_is_only_for_a_terminal_that_wants_it(terminal, monkeypatch):
    rows = [[Toned("Urgent", "bad")]]
    assert "\x1b" not in printing.table(["P"], rows)
    terminal(80)
    assert "\x1b[31mUrgent" in printing.table(["P"], rows)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in printing.table(["P"], rows)


@pytest.mark.parametrize(
    ("at", "words"),
    [
        ("2026-03-02T08:59:30.000Z", "just now"),
        ("2026-03-02T05:10:00.000Z", "3h ago"),
        ("2025-12-20T09:00:00.000Z", "2mo ago"),
        ("2026-03-02T09:29:59.900Z", "in 30m"),
        ("2026-03-02T09:59:59.900Z", "in 1h"),
        ("2026-03-02T10:30:00.000Z", "in 90m"),
        ("2026-03-02T11:22:00.000Z", "in 2h 22m"),
    ],
)
def test_relative_times(at, words):
    assert printing.relative(at, now="2026-03-02T09:00:00.000Z") == words
