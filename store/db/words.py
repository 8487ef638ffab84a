"""What a search needs of a database: an index of the words in each row's text."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from store.db.database import Sql
from store.db.folding import folded, folded_words
from store.db.tables import Table


class Word(NamedTuple):
    """A word of a search. Unless it is whole, it matches any word that it starts."""

    text: str
    is_whole: bool = False


class Matches(NamedTuple):
    nums: Sql
    """Selects the `num` of each."""
    test: Sql
    """The same, as a test on a row of the table that was found another way."""


class WordIndex(ABC):
    @abstractmethod
    def add(self, table: Table[Any], records: Sequence[Any]) -> None:
        """Call it once their rows are inserted."""

    @abstractmethod
    def replace(self, table: Table[Any], record_id: str, old: str, new: str | None) -> None:
        """Call it before the row changes or, with None, before it is deleted."""

    @abstractmethod
    def clear(self, table: Table[Any]) -> None: ...

    @abstractmethod
    def matches(self, table: Table[Any], words: Sequence[Word]) -> Matches:
        """The rows that have all of `words`."""

    def issues_around(self, fragment: str) -> Matches | None:
        """At least the issues with these letters inside a word, if it can tell quickly."""
        return None


class Wanted:
    """Words to look for by reading, with the result that an index would give."""

    def __init__(self, words: Sequence[Word]) -> None:
        self._needles = [f" {w}" + " " * whole for text, whole in words for w in folded_words(text)]

    def are_in(self, text: str) -> bool:
        text = f" {folded(text)} "
        return bool(self._needles) and all(needle in text for needle in self._needles)
