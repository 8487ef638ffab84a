import pytest

from store.db.records import Records
from store.model.records import Issue
from store.tools.mentions import Keys, mentions


@pytest.fixture
def keys_in(tracker, lead):
    for imported in ("LOCAL-1", "OPS-7", "bd-a3f8", "bd-a3f8.1", "my-app-x9k", "my_lib-3f"):
        made = lead.save_issue(title="An issue")["id"]
        with tracker.db.writing():
            issue = (records := Records(tracker.db)).get(Issue, made)
            issue.identifier = imported
            records.put(issue)

    def keys_in(text, team="ENG"):
        with tracker.db.reading():
            return Keys(tracker.db, mentions(text), team).among(mentions(text))

    return keys_in


def test_keys_are_built_in_or_the_teams_or_held(keys_in):
    for text, keys in {
        "Fix LOCAL-12, ENG-3 and [OPS-7]; again LOCAL-12.": ["LOCAL-12", "ENG-3", "OPS-7"],
        "UTF-8, SHA-256, GPT-6, OPS-8, well-known, RELOCAL-4, ENG-0, LOCAL-4x": [],
        "Merge branch 'lark/eng-41-retry' and fix-local-1-now": ["ENG-41", "local-1"],
        "ping us-local-2": [],
        "LOCAL-ENG-3 and LOCAL-OPS-7": ["LOCAL-ENG-3", "LOCAL-OPS-7"],
        "branch local-ops-7": [],
        "fix_my_lib-3f, local_ENG-2, ENG_4": ["my_lib-3f", "ENG-2"],
        "(bd-a3f8.1) closes my-app-x9k, not bd-a3f8.2": ["bd-a3f8.1", "my-app-x9k"],
        "修复LOCAL-5问题 ENG-1/ENG-2 shot_ENG-9_final": ["LOCAL-5", "ENG-1", "ENG-2", "ENG-9"],
    }.items():
        assert keys_in(text) == keys, text


def test_without_a_team_its_keys_are_not_work(keys_in):
    assert keys_in("ENG-3 LOCAL-9", team=None) == ["LOCAL-9"]


def test_an_endless_word_is_passed_over():
    assert mentions("a-" * 500_000 + "b " + "x" * 1_000_000 + " ENG-1") == ["ENG-1"]
