"""What counts as the same text in a search, so that both databases find the same."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache

_ASCII = bytes(range(128))
_FOLDING = {code: chr(code).lower() if chr(code).isalnum() else " " for code in _ASCII}
"""Character → what it is in a word, or a space if it ends one. Beyond ASCII, SQLite is asked."""

_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]+"
)
"""Thai, Lao, Burmese, Khmer, Chinese and Japanese, which put no spaces between words."""


def spaced(text: str, *, may_go_on: bool = False) -> str:
    """Where a script shows no words, each character and the next stand for one.

    What is searched for `may_go_on` in the text, so its last character has no word of its own.
    """

    def pairs(run: re.Match[str]) -> str:
        starts = range(max(1, len(run[0]) - may_go_on))
        return f" {' '.join([run[0][start : start + 2] for start in starts])} "

    return re.sub(_UNSPACED, pairs, text).rstrip(" ") if has_unspaced(text) else text


def without_unspaced(text: str) -> str:
    return re.sub(_UNSPACED, " ", text) if has_unspaced(text) else text


def has_unspaced(text: str) -> bool:
    if text.isascii():
        return False
    # Far quicker than the pattern, which then has only the odd arrow or accent to look at.
    beyond_ascii = text.encode(errors="ignore").translate(None, _ASCII).decode()
    return re.search(_UNSPACED, beyond_ascii) is not None


def folded(text: str) -> str:
    """Plain small letters and digits, with a space for all else, as the index sees them."""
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
    return set(folded(spaced(text)).split())


def lowercase(text: str) -> str:
    """Letter for letter: `str.lower` looks at a sigma's neighbours, and makes two of `İ`."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


@cache
def capitals() -> dict[str, str]:
    """Every character that `lowercase` changes, and what it becomes."""
    cased = map(chr, range(0x1F000))
    return {big: small for big in cased if (small := lowercase(big)) != big}
