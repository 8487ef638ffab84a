"""What it means for an issue to match a search, and the quickest way to find those that do.

Each word of the search must start a word of the issue, or all must start words of one comment.
A term with punctuation, such as `C++`, or of several words without spaces must also appear exactly.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from store.db.database import Database, Sql, joined, one_of
from store.db.folding import folded, has_unspaced, lowercase, spaced
from store.db.tables import table_of
from store.db.words import FRAGMENT_CHARS, Matches, Wanted, Word
from store.model.records import Comment, Issue

ISSUES, COMMENTS = table_of(Issue), table_of(Comment)

FEW = 2_500
"""Fewer matches than this are fetched and sorted. More are met sooner by walking in order."""
FEW_BEFORE_EXACT = 5_000
"""The same, where a test of the exact text follows, and a walk may have to go to the end."""
FEW_AROUND = 500
"""The same for part of a word, where nearly all pass that test, and it is what takes the time."""

ONE_IN = 8
"""Words in at least one issue of this many are found sooner by reading than by the index."""
TRIAL_ROWS, SAMPLED = 24, 48

_WORD = r"[^\W_]+"


class Narrowing(NamedTuple):
    test: Sql
    is_few: bool
    """Whether it passes so few rows that they are the best way into the table."""


class Search:
    def __init__(self, text: str, phrases: Sequence[str] = ()) -> None:
        terms = [term.strip('"') or term for term in text.split()]
        split = {term: spaced(term, may_go_on=True) for term in terms}
        self.exact = [term for term in terms if not split[term].lstrip().isalnum()]
        self.exact += phrases
        # Only the last word of `LOCAL-7` may go on, and not even that of `C++`.
        self.words = [
            Word(found[0], is_whole=found.end() < len(term))
            for term in split.values()
            for found in re.finditer(_WORD, term)
        ]

    def exact_tests(self, db: Database) -> list[Sql]:
        return [mentioned(db, term) for term in self.exact]

    def by_index(self, db: Database) -> Narrowing:
        own, said = db.words.matches(ISSUES, self.words), db.words.matches(COMMENTS, self.words)
        nums = Sql(
            f"{own.nums.text} UNION ALL SELECT about.num FROM ({said.nums.text}) AS said JOIN "
            "comments ON comments.num = said.num JOIN issues AS about ON about.id = target_id",
            own.nums.params + said.nums.params,
        )
        either = Matches(nums, joined("OR", [own.test, _in_a_comment(said.test)]))
        return _narrowing(db, either, FEW_BEFORE_EXACT if self.exact else FEW)

    def by_reading(self, db: Database, candidates: Sql, wanted: int) -> list[int] | None:
        """The first matches among the `num`s selected, or None if the words prove uncommon.

        The index lists every match before any is known to be first, which for a common word
        grows with the store. Reading a few rows does not.
        """
        words = Wanted(self.words)
        found: list[int] = []
        limited = db.execute(f"{candidates.text} LIMIT ?", (*candidates.params, wanted * ONE_IN))
        for tried, (num,) in enumerate(list(limited), start=1):
            if _has_words(db, num, words):
                found.append(num)
            if len(found) == wanted:
                return found
            if len(found) * ONE_IN < tried - TRIAL_ROWS:
                break
        return None


def _has_words(db: Database, num: int, words: Wanted) -> bool:
    ((issue_id, data),) = db.execute("SELECT id, data FROM issues WHERE num = ?", (num,))
    if words.are_in(ISSUES.text(ISSUES.decode(data))):
        return True
    said = db.execute("SELECT data FROM comments WHERE target_id = ?", (issue_id,))
    return any(words.are_in(COMMENTS.text(COMMENTS.decode(data))) for (data,) in said)


def could_hold(db: Database, substring: str) -> list[Narrowing]:
    """A substring may begin inside a word, but its later words begin ones that are indexed."""
    if not _has_known_cases(substring):
        runs = ("".join(run) for is_known, run in groupby(substring, _has_known_cases) if is_known)
        substring = max(runs, key=len, default="")
    first, *rest = folded(spaced(substring, may_go_on=True)).split(" ")
    later = [Word(each) for each in rest if len(each) > FRAGMENT_CHARS or not each.isascii()]
    if not (later or len(first) >= FRAGMENT_CHARS) or _is_common(db, substring):
        return []
    if later:
        few = FEW_AROUND if has_unspaced(substring) else FEW_BEFORE_EXACT
        return [_narrowing(db, db.words.matches(ISSUES, later), few)]
    around = db.words.issues_around(first)
    return [_narrowing(db, around, FEW_AROUND)] if around else []


def _has_known_cases(text: str) -> bool:
    """The index does not know those of some letters, such as `ß`."""
    return folded(text) == folded(lowercase(text)) == folded(text.upper())


def _is_common(db: Database, substring: str) -> bool:
    """Judged by issues of every age. If so, reading in order fills a page sooner than any index."""
    last = db.value("SELECT max(num) FROM issues") or 0
    sample = one_of("num", range(last, 0, -(last // SAMPLED + 1)))
    held = joined("AND", [sample, db.containing("data", ISSUES.searched, substring)])
    count: int = db.value(f"SELECT count(*) FROM issues WHERE {held.text}", held.params)
    return count * ONE_IN >= SAMPLED


def _narrowing(db: Database, matches: Matches, few: int) -> Narrowing:
    if is_few(db, matches.nums, few):
        return Narrowing(Sql(f"num IN ({matches.nums.text})", matches.nums.params), True)
    return Narrowing(matches.test, False)


def words_of(text: str) -> list[str]:
    return re.findall(_WORD, text)


def is_few(db: Database, matches: Sql, few: int) -> bool:
    few *= db.walking_cost
    capped = f"SELECT count(*) FROM ({matches.text} LIMIT {few}) AS matches"
    return bool(db.value(capped, matches.params) < few)


def mentioned(db: Database, term: str) -> Sql:
    in_body = db.containing("comments.data", COMMENTS.searched, term)
    return joined("OR", [db.containing("data", ISSUES.searched, term), _in_a_comment(in_body)])


def _in_a_comment(test: Sql) -> Sql:
    return Sql(
        f"EXISTS (SELECT 1 FROM comments WHERE target_id = issues.id AND {test.text})", test.params
    )
