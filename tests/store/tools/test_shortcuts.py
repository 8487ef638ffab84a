"""Where a rule reads less than everything, it must still find all that is there."""

import pytest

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
