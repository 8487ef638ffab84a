"""The words in the issues' index, listed so that those around a fragment can be found.

FTS5 finds a word only by its start. The list grows far more slowly than the text, since numbers and
short words are left out. None is ever forgotten: one that no issue has any more finds nothing.
Numbers are read from the index itself, where they stand together.
"""

from collections.abc import Iterable

from store.db.database import Database, Params
from store.db.folding import folded_words
from store.db.words import FRAGMENT_CHARS
from store.model.shape import encode

MOST_AROUND = 500
WHOLE_CHARS = 8_000
"""FTS5 may have cut a longer word. It is listed as the empty one, and could hold anything."""

_IS_LISTED = f"length(term) > {FRAGMENT_CHARS} AND term GLOB '*[^0-9]*'"
"""A shorter word can hold a fragment only by being it."""
_NUMBERS = "SELECT term FROM issues_distinct_words WHERE term >= '0' AND term < ':'"


class Vocabulary:
    def __init__(self, db: Database) -> None:
        self._db = db

    def learn(self, texts: Iterable[str], *, known: str = "") -> None:
        words = set[str]()
        for text in texts:
            words |= folded_words(text)
        if new := words - folded_words(known):
            self._insert("SELECT value AS term FROM json_each(?)", (encode(list(new)),))

    def learn_the_index(self) -> None:
        """Quicker than `learn`, for a good part of all the issues."""
        self._insert("SELECT term FROM issues_distinct_words")

    def clear(self) -> None:
        self._db.execute("DELETE FROM issues_known_words")

    def around(self, fragment: str) -> list[str] | None:
        """Every word that holds these folded letters and digits, or None if that cannot be told."""
        known = "SELECT word FROM issues_known_words WHERE"
        if len(fragment) < FRAGMENT_CHARS or self._db.value(f"{known} word = ''") is not None:
            return None
        holding = f"{known} instr(word, ?1)"
        if fragment.isdecimal():
            holding += f" UNION ALL {_NUMBERS} AND instr(term, ?1)"
        found = self._db.execute(f"{holding} LIMIT {MOST_AROUND}", (fragment,))
        words = [word for (word,) in found]
        return [fragment, *words] if len(words) < MOST_AROUND else None

    def lacks_a_word(self) -> bool:
        """Of those in the index. It reads all of it."""
        unlisted = (
            f"SELECT 1 FROM issues_distinct_words WHERE {_IS_LISTED} AND length(term) <= ? "
            "AND term NOT IN (SELECT word FROM issues_known_words) LIMIT 1"
        )
        return bool(self._db.value(unlisted, (WHOLE_CHARS,)))

    def _insert(self, terms: str, params: Params = ()) -> None:
        too_long = f"length(term) > {WHOLE_CHARS}"
        self._db.execute(
            f"INSERT OR IGNORE INTO issues_known_words SELECT iif({too_long}, '', term) "
            f"FROM ({terms}) WHERE {_IS_LISTED} OR {too_long}",
            params,
        )
