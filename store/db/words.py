"""What a search needs of a database: an index of the words in each row's text."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from store.db.database import Sql
from store.db.folding import folded, has_unspaced, without_unspaced
from store.db.tables import Table

FRAGMENT_CHARS = 2
"""A shorter part of a word is in too many others for an index to help."""


class Word(NamedTuple):
    """A word of a search. Unless it is whole, it matches any word that it starts."""

    text: str
    is_whole: bool = False

    @property
    def parts(self) -> list[str]:
        """As the index holds it: nearly always in one."""
        return folded(self.text).split()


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
    def rebuild(self, table: Table[Any]) -> None:
        """For an index from before text beyond ASCII was split into words as it is now."""

    @abstractmethod
    def matches(self, table: Table[Any], words: Sequence[Word]) -> Matches:
        """The rows that have all of `words`."""

    def issues_around(self, fragment: str) -> Matches | None:
        """At least the issues with these letters inside a word, if it can tell quickly."""
        return None


class Wanted:
    """Words to look for by reading, with the result that an index would give."""

    def __init__(self, words: Sequence[Word]) -> None:
        parts = [(part, word.is_whole) for word in words for part in word.parts]
        self._verbatim = [part for part, _ in parts if has_unspaced(part)]
        """Finding these needs no text to be split into pairs, which is slow."""
        self._needles = [f" {p}" + " " * whole for p, whole in parts if p not in self._verbatim]

    def are_in(self, text: str) -> bool:
        if not all(map(text.__contains__, self._verbatim)):
            return False
        if not self._needles:
            return bool(self._verbatim)
        text = f" {folded(without_unspaced(text))} "
        return all(needle in text for needle in self._needles)
