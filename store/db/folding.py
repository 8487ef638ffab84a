"""What counts as the same text in a search, so that both databases find the same."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache

_FOLDING = {code: chr(code).lower() if chr(code).isalnum() else " " for code in range(128)}
"""Character → what it is in a word, or a space if it ends one. Beyond ASCII, SQLite is asked."""


def folded(text: str) -> str:
    """The text as the index sees it: plain small letters and digits, with spaces between words."""
    if not text.isascii() and (unknown := [c for c in set(text) if ord(c) not in _FOLDING]):
        _FOLDING.update(as_sqlite_folds(unknown))
    return text.translate(_FOLDING)


def as_sqlite_folds(characters: Iterable[str]) -> dict[int, str]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("""
            CREATE VIRTUAL TABLE texts USING fts5 (
                text, tokenize = 'unicode61 remove_diacritics 2'
            );
            CREATE VIRTUAL TABLE found USING fts5vocab (texts, instance);
        """)
        samples = [(ord(each), f"x{each}x") for each in sorted(characters)]
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", samples)
        found = db.execute("SELECT doc, term FROM found")
        return {code: " " if word == "x" else word[1:-1] for code, word in found}


def folded_words(text: str) -> set[str]:
    """The words that SQLite's index would hold."""
    return set(folded(text).split())


def lowercase(text: str) -> str:
    """Letter for letter: `str.lower` looks at a sigma's neighbours, and makes two of `İ`."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


@cache
def capitals() -> dict[str, str]:
    """Every character that `lowercase` changes, and what it becomes."""
    cased = map(chr, range(0x1F000))
    return {big: small for big in cased if (small := lowercase(big)) != big}
