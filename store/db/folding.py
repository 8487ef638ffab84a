"""Splits text into words exactly as SQLite's index does, so that both databases find the same."""

import sqlite3
from contextlib import closing


class _Folding(dict[int, str]):
    """Character → what it is in a word, or a space if it ends one. SQLite is asked, once."""

    def __missing__(self, character: int) -> str:
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript("""
                CREATE VIRTUAL TABLE texts USING fts5 (
                    text, tokenize = 'unicode61 remove_diacritics 2'
                );
                CREATE VIRTUAL TABLE found USING fts5vocab (texts, instance);
            """)
            # A text seldom keeps to one letter of its script, so the neighbours are asked too.
            block = range(character & ~0xFF, (character | 0xFF) + 1)
            samples = [(each, f"x{chr(each)}x") for each in block]
            db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", samples)
            for each, word in db.execute("SELECT doc, term FROM found"):
                self[each] = " " if word == "x" else word[1:-1]
        return self[character]


_FOLDING = _Folding()


def folded_words(text: str) -> set[str]:
    return set(text.translate(_FOLDING).split())
