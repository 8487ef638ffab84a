"""Where a rule reads less than everything, it must still find all that is there."""

import pytest

from store.db.sqlite_vocabulary import MOST_AROUND
from store.db.sqlite_words import MOST_SPELLED_OUT
from tests.support.calling import keys, refused


def test_a_loop_is_found_however_wide_either_end_is(lead):
    first = lead.new()
    lead.save_issue(id=first, blocks=[lead.new() for _ in range(6)])
    middle = lead.new(blockedBy=[first])
    last = lead.new(blockedBy=[middle])
    with refused(match=f"{last} → {first} → {middle} → {last}"):
        lead.save_issue(id=last, blocks=[first])
    with refused(match="loop"):
        lead.new(blocks=[first], blockedBy=[last])


def test_the_queue_passes_over_a_blocked_epic(lead):
    blocker = lead.new()
    epic = lead.new(blockedBy=[blocker])
    for _ in range(5):
        lead.new(priority=1, parentId=epic)
    free = lead.new(priority=1, parentId=blocker)
    assert keys(lead.list_ready_issues(limit=1)) == [free]


@pytest.mark.parametrize("query", ["try on time", "y on-TIMEOUT", "on timeout, the", "CAL-1"])
def test_a_substring_may_start_and_end_inside_words(lead, query):
    key = lead.new("Retry on timeout, then retry on-timeout")
    lead.new("A timeout, then a retry")
    assert keys(lead.list_issues(query=query)) == [key]


@pytest.mark.parametrize("query", ["YLOPH", "phone.", "x86", "404", "caf"])
def test_part_of_a_word_is_found_in_old_new_and_edited_issues(lead, query):
    text = "A xylophone. See linuxx86x, E404 and the décafé"
    wanted = [lead.new(text)]
    plain = [lead.new("Plain") for _ in range(41)]
    lead.save_issue(id=wanted[0], title=f"{text}!")
    wanted += [lead.new(description=text.replace(query.lower(), f"q{n}{query}")) for n in range(3)]
    lead.save_issue(id=plain[0], description=f"zz{query}")
    assert set(keys(lead.list_issues(query=query))) == {*wanted, plain[0]}


@pytest.mark.parametrize("query", ["YLOPH", "XY", "041", "04", "58", "qz"])
def test_part_of_a_word_or_number_is_found_before_and_after_it_is_indexed(lead, query):
    key = lead.new("Xylophone 90417 58 QZ")
    for _ in range(2):
        assert keys(lead.list_issues(query=query)) == [key]
        lead.new("Plain")


@pytest.mark.parametrize("filler", ["a", "7", "é"])
def test_part_of_a_word_is_found_past_where_the_index_cuts_it(lead, filler):
    key = lead.new(description=filler * 40_000 + "needle")
    assert keys(lead.list_issues(query="eedl")) == [key]


def test_part_of_very_many_words_finds_them_all(lead):
    many = " ".join(f"{n}ish" for n in range(MOST_AROUND + 1))
    wanted = [lead.new(description=many), lead.new("zzish"), lead.new("Plain")][:2]
    assert keys(lead.list_issues(query="ish")) == wanted[::-1]


@pytest.mark.parametrize("endings", [2, MOST_SPELLED_OUT, MOST_SPELLED_OUT + 2])
def test_a_prefix_finds_every_word_that_it_starts(lead, endings):
    titles = ["Cach", "Caché", *(f"cache{n}" for n in range(endings - 2))]
    wanted = {lead.new(title) for title in titles}
    lead.new("cacg caci")
    lead.new("cacg caci")
    assert set(keys(lead.search_issues(query="CACH"))) == wanted


def test_a_substring_in_a_script_without_case_may_hold_letters_with_it(lead):
    key = lead.new("API日本語")
    lead.new("API中文")
    assert keys(lead.list_issues(query="api日本")) == [key]


@pytest.mark.parametrize(
    "query", ["timeout", "API", "修", "る", "修正", "のtime", "を修正す", "ไขข้อ"]
)
def test_words_are_found_in_text_that_has_no_spaces(lead, query):
    text = "APIのtimeoutを修正する แก้ไขข้อผิดพลาด"
    wanted = [lead.new(text), lead.new("Plain"), lead.new("Plain")]
    gone = lead.new(text)
    lead.save_issue(id=gone, title="正しい")
    lead.save_issue(id=wanted[1], description=f"前に{text}後")
    lead.save_comment(issueId=wanted[2], body=text)
    waiting = lead.new(text)
    assert set(keys(lead.search_issues(query=query))) == {*wanted, waiting}
    assert set(keys(lead.list_issues(query=query))) == {*wanted[:2], waiting}


def test_characters_that_are_all_there_must_also_be_together(lead):
    lead.new("登录失效，失败")
    lead.new("登录失 失败")
    assert keys(lead.search_issues(query="登录失败")) == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Перезагрузка", "ЗАГРУЗ"),
        ("ΛΌΓΟΣ", "όγος"),
        ("Großmaß", "roßm"),
        ("GROẞE STRAẞE", "ße straß"),
        ("ᲥᲐᲠᲗᲣᲚᲘ", "ართუ"),
    ],
)
def test_part_of_a_word_is_found_in_any_alphabet_and_case(lead, text, query):
    key = lead.new(text)
    for _ in range(2):
        lead.new("Plain")
        assert keys(lead.list_issues(query=query)) == [key]
