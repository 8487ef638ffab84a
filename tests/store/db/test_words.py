"""SQLite's word index lags behind its rows, and a search cannot tell."""

from contextlib import closing, suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from store.db import migrations, rows, sqlite_words
from store.db.folding import as_sqlite_folds, folded
from store.db.issue_search import COMMENTS
from store.db.records import Records
from store.db.sqlite import Sqlite
from store.db.words import Word
from store.model.records import Comment
from store.model.refusals import Refusal
from tests.support.calling import keys

TEXTS = {
    "": set(),
    "Café au lait": {"cafe", "au", "lait"},
    'cafeteria\n"lait"': {"cafeteria", "lait"},
    "au\\revoir": {"au", "revoir"},
}
SEARCHES = (Word("CAF"), Word("café", is_whole=True), Word("lait"), Word("revoir"))

steps = st.tuples(st.integers(0, 5), st.none() | st.sampled_from(list(TEXTS)))
"""Which comment, and its new text or None to delete it."""


def change(db, held, number, text):
    records = Records(db)
    comment = records.get(Comment, str(number))
    if text is not None:
        records.put(Comment(id=str(number), body=text))
        held[str(number)] = text
    elif comment:
        records.delete(comment)
        del held[comment.id]


def found(db, word):
    test = db.words.matches(COMMENTS, [word]).test
    return {row[0] for row in db.execute(f"SELECT id FROM comments WHERE {test.text}", test.params)}


def expected(held, word):
    start = word.text.lower().replace("é", "e")
    fits = (lambda w: w == start) if word.is_whole else (lambda w: w.startswith(start))
    return {key for key, text in held.items() if any(map(fits, TEXTS[text]))}


@example([([(0, ""), (1, ""), (2, "")], "k"), ([(1, None), (2, None), (3, "au\\revoir")], "k")])
@given(st.lists(st.tuples(st.lists(steps, max_size=3), st.sampled_from("kkkkuc")), max_size=12))
def test_a_search_finds_what_is_there_after_any_changes(transactions):
    """Each transaction is kept, undone, or followed by clearing everything."""
    with closing(Sqlite(None)) as db:
        migrations.migrate(db)
        held = {}
        for changes, ending in transactions:
            changed = dict(held)
            with suppress(Refusal), db.writing():
                for number, text in changes:
                    change(db, changed, number, text)
                if ending == "u":
                    raise Refusal("undone")
                if ending == "c":
                    rows.clear(db)
                    changed = {}
                held = changed
            assert [found(db, w) for w in SEARCHES] == [expected(held, w) for w in SEARCHES]


def indexed(tracker):
    return tracker.db.value("SELECT count(DISTINCT doc) FROM issues_terms")


@pytest.fixture
def batches_of_four(monkeypatch):
    monkeypatch.setattr(sqlite_words, "BATCH_ROWS", 4)


def test_new_issues_are_indexed_a_batch_at_a_time(tracker, lead, batches_of_four):
    made, counts = [], []
    for _ in range(9):
        made.append(lead.new("Flaky C++ build"))
        counts.append(indexed(tracker))
        assert keys(lead.search_issues(query="c++ flak")) == made[::-1]
    assert counts == [0, 0, 0, 4, 4, 4, 4, 8, 8]


def test_a_long_text_does_not_wait(tracker, lead, batches_of_four):
    lead.new(description="word " * sqlite_words.LONG_CHARS)
    assert indexed(tracker) == 1
    key = lead.new()
    lead.save_issue(id=key, description="short")
    assert indexed(tracker) == 1
    lead.save_issue(id=key, description="word " * sqlite_words.LONG_CHARS)
    assert indexed(tracker) == 2


def test_ascii_is_folded_as_sqlite_folds_it():
    characters = "".join(map(chr, range(1, 128)))
    assert folded(characters) == characters.translate(as_sqlite_folds(characters))
