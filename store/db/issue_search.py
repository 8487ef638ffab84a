"""What it means for an issue to match a search, and the quickest way to find those that do.

Each word of the search must start a word of the issue, or all must start words of one comment.
A term with punctuation, such as `C++`, must also appear exactly.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from store.db.database import Database, Sql, Word, joined
from store.db.folding import folded, folded_words
from store.db.tables import table_of
from store.model.records import Comment, Issue

ISSUE_TEXT = ("identifier", "title", "description")

FEW = 2_500
"""Fewer matches than this are fetched and sorted. More are met sooner by walking in order."""
FEW_BEFORE_EXACT = 5_000
"""The same, where a test of the exact text follows, and a walk may have to go to the end."""

ONE_IN = 8
"""Words in at least one issue of this many are found sooner by reading than by the index."""
TRIAL_ROWS = 24

# Scripts written without spaces: the word index cannot find a word inside a run of them.
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"
_WORD = r"[^\W_]+"


class Narrowing(NamedTuple):
    test: Sql
    is_few: bool
    """Whether it passes so few rows that they are the best way into the table."""


class Search:
    def __init__(self, text: str, phrases: Sequence[str] = ()) -> None:
        terms = [term.strip('"') or term for term in text.split()]
        spaced = [term for term in terms if term.isascii() or not re.search(_UNSPACED, term)]
        self.exact = [term for term in terms if not (term in spaced and term.isalnum())]
        self.exact += phrases
        # Only the last word of `LOCAL-7` may go on, and not even that of `C++`.
        self.words = [
            Word(found[0], is_whole=found.end() < len(term))
            for term in spaced
            for found in re.finditer(_WORD, term)
        ]

    def exact_tests(self, db: Database) -> list[Sql]:
        return [mentioned(db, term) for term in self.exact]

    def by_index(self, db: Database) -> Narrowing:
        own, said = db.with_words("issues", self.words), db.with_words("comments", self.words)
        matches = Sql(
            f"{own.text} UNION ALL SELECT about.num FROM ({said.text}) AS said JOIN comments "
            "ON comments.num = said.num JOIN issues AS about ON about.id = target_id",
            own.params + said.params,
        )
        if is_few(db, matches, FEW_BEFORE_EXACT if self.exact else FEW):
            return Narrowing(Sql(f"num IN ({matches.text})", matches.params), True)
        in_said = _in_a_comment(db.has_words("comments", self.words))
        return Narrowing(joined("OR", [db.has_words("issues", self.words), in_said]), False)

    def by_reading(self, db: Database, candidates: Sql, wanted: int) -> list[int] | None:
        """The first matches among the `num`s selected, or None if the words prove uncommon.

        The index lists every match before any is known to be first, which for a common word
        grows with the store. Reading a few rows does not.
        """
        needles = [f" {w}" + " " * whole for text, whole in self.words for w in folded_words(text)]
        found: list[int] = []
        limited = db.execute(f"{candidates.text} LIMIT ?", (*candidates.params, wanted * ONE_IN))
        for tried, (num,) in enumerate(list(limited), start=1):
            if needles and _has_words(db, num, needles):
                found.append(num)
            if len(found) == wanted:
                return found
            if len(found) * ONE_IN < tried - TRIAL_ROWS:
                break
        return None


def _has_words(db: Database, num: int, needles: list[str]) -> bool:
    def holds(kind: type[Issue | Comment], data: str) -> bool:
        table = table_of(kind)
        assert table.words
        text = f" {folded(table.words(table.decode(data)))} "
        return all(needle in text for needle in needles)

    ((issue_id, data),) = db.execute("SELECT id, data FROM issues WHERE num = ?", (num,))
    if holds(Issue, data):
        return True
    said = db.execute("SELECT data FROM comments WHERE target_id = ?", (issue_id,))
    return any(holds(Comment, data) for (data,) in said)


def could_hold(db: Database, substring: str) -> list[Narrowing]:
    """A substring may begin inside a word, but its later words begin ones that are indexed."""
    later = re.findall("(?<=[^A-Za-z0-9])[A-Za-z0-9]{3,}", substring) if substring.isascii() else []
    if not (words := [Word(each) for each in later]):
        return []
    if is_few(db, matches := db.with_words("issues", words), FEW_BEFORE_EXACT):
        return [Narrowing(Sql(f"num IN ({matches.text})", matches.params), True)]
    return [Narrowing(db.has_words("issues", words), False)]


def words_of(text: str) -> list[str]:
    return re.findall(_WORD, text)


def is_few(db: Database, matches: Sql, few: int) -> bool:
    few *= db.walking_cost
    capped = f"SELECT count(*) FROM ({matches.text} LIMIT {few}) AS matches"
    return bool(db.value(capped, matches.params) < few)


def mentioned(db: Database, term: str) -> Sql:
    in_body = db.containing("comments.data", ["body"], term)
    return joined("OR", [db.containing("data", ISSUE_TEXT, term), _in_a_comment(in_body)])


def _in_a_comment(test: Sql) -> Sql:
    return Sql(
        f"EXISTS (SELECT 1 FROM comments WHERE target_id = issues.id AND {test.text})", test.params
    )
