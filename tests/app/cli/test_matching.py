"""An everyday command means the same whether it is matched directly or read by click."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.cli import commands
from app.cli.everyday import Command, Option
from app.cli.options import for_click

NAMES = ("new", "edit", "comment", "show", "list", "search", "ready")
VALUES = ("LOCAL-1", "High", "3", "csv", "two words", "é", "a=b")
ODDITIES = ("", "--", "-x", "-n5", "-label:api", "--json=1", "--proj", "--help", "-1")


def read_by_click(command, words):
    return for_click(command).make_context(command.name, list(words)).params


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data())
def test_whatever_is_matched_is_what_click_would_read(name, data):
    command = commands.find(name, Command)
    spellings = [
        s for p in command.parameters if isinstance(p, Option) for s in p.spellings.split()
    ]
    value, option = st.sampled_from(VALUES), st.sampled_from(spellings)
    anything = st.sampled_from([*VALUES, *ODDITIES, *spellings])
    pair = st.tuples(option, value)
    pieces = st.lists(pair | st.tuples(pair.map("=".join) | value | anything), max_size=4)
    words = [word for piece in data.draw(pieces) for word in piece]

    if (values := command.match(words)) is not None:
        assert values == read_by_click(command, words)


@pytest.mark.parametrize(
    "line",
    [
        "new Title -p high -l bug -l api --json",
        "edit --title -odd LOCAL-1 -p 1 -p low --as lark",
        "comment LOCAL-1 text --reply-to abc",
        "show LOCAL-1 --repo atlas",
        "list is:open timeout --all -n 5 --format CSV",
        "search one two --filter=p:1",
        "ready",
    ],
)
def test_a_plain_line_is_matched(line):
    name, *words = line.split()
    command = commands.find(name, Command)
    assert command.match(words) == read_by_click(command, words)


def test_other_spellings_still_work(muster):
    issue = muster.json("new", "-phigh", "--description=", "--", "-odd title")
    assert (issue["title"], issue["priority"]) == ("-odd title", 2)


@pytest.mark.parametrize("line", ["edit LOCAL-1", "edit -- LOCAL-1"])
def test_a_misuse_reads_the_same_either_way(muster, line):
    assert muster(*line.split(), code=2).err == (
        "Usage: muster edit [OPTIONS] KEY\nTry 'muster edit --help' for help.\n\n"
        "Error: name something to change, such as --title or --priority\n"
    )


def test_text_that_looks_like_an_option_is_told_where_to_go(muster):
    key = muster.new()
    assert "after `--`" in muster("comment", key, "- a bullet", code=2).err
    assert muster.json("comment", key, "--", "- a bullet")["body"] == "- a bullet"
