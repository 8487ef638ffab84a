import io
import json

import pytest

from store.providers.imports import json_records
from store.providers.imports.json_records import READ_CHARS, JsonRecords
from tests.support.calling import refused


def line(number, chars=0):
    """A record that says which line it is on, padded to so many characters."""
    text = json.dumps({"line": number, "pad": ""})
    return f"{text[:-2]}{'x' * (chars - len(text))}{text[-2:]}\n"


def read(text):
    return [(where, record and record["line"]) for where, record in JsonRecords(io.StringIO(text))]


def on_their_lines(*numbers):
    return [(f"line {number}", number) for number in numbers]


@pytest.mark.parametrize("margin", ["", "    "])
@pytest.mark.parametrize("damage", ['{"line": 3, "pad": "cut sho', '{"line": [', "=======", "null"])
def test_damage_part_way_costs_one_line(damage, margin):
    text = margin.join(["", line(1), line(2), f"{damage}\n", line(4), "\n", line(6)])
    assert read(text) == [*on_their_lines(1, 2), ("line 3", None), *on_their_lines(4, 6)]


@pytest.mark.parametrize("chars", [READ_CHARS - 1, READ_CHARS, READ_CHARS + 1, 5 * READ_CHARS])
def test_lines_keep_their_numbers_after_a_long_one(chars):
    text = line(1) + line(2, chars) + line(3) + "oops\n" + line(5).rstrip()
    assert read(text) == [*on_their_lines(1, 2, 3), ("line 4", None), *on_their_lines(5)]


def test_lines_keep_their_numbers_over_many_reads():
    numbers = range(3, 3000)
    text = line(1) + "\n" + "".join(line(number, 500) for number in numbers)
    assert read(text) == on_their_lines(1, *numbers)


def test_a_long_line_that_is_cut_short_costs_one_line():
    text = line(1) + line(2, 3 * READ_CHARS)[:-9] + "\n" + line(3)
    assert read(text) == [*on_their_lines(1), ("line 2", None), *on_their_lines(3)]


def test_a_line_past_the_limit_is_refused_by_its_number(monkeypatch):
    monkeypatch.setattr(json_records, "RECORD_CHARS", 4 * READ_CHARS)
    with refused(match="record at line 3 is damaged, or larger than 1 MB"):
        read(line(1) + line(2) + line(3, 12 * READ_CHARS))
