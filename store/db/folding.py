"""What counts as the same text in a search, so that both databases find the same."""

import sqlite3
from contextlib import closing
from functools import cache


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


def folded(text: str) -> str:
    """The text as the index sees it: plain small letters and digits, with spaces between words."""
    return text.translate(_FOLDING)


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
