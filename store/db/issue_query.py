"""Finds issues by any mix of filters, reading about as many rows as it returns."""

import re
from typing import Any, Literal

import msgspec

from store.db.database import Database, Sql, joined, one_of
from store.model.records import Issue, urgency

ISSUE_TEXT = ("identifier", "title", "description")

FEW = 600
"""Fewer matches than this are fetched and sorted. More are met sooner by walking in order."""

Position = tuple[int, str, str]
"""Where an issue stands in a list: its urgency, its time and its key."""

# Scripts written without spaces: the word index cannot find a word inside a run of them.
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"


class IssueQuery(msgspec.Struct, kw_only=True):
    """Every filter given must hold. Issues come most urgent first, then newest."""

    columns: dict[str, list[Any]] = {}
    """Column → the values allowed in it. None allows an empty column."""
    is_open: bool | None = None
    labels: list[str] = []
    substring: str = ""
    """Looked for anywhere in the key, title or description. It has no index."""
    search: str = ""
    """Words that each start a word of the issue, or all of one of its comments."""
    conditions: list[Sql] = []
    include_archived: bool = False
    newest_by: Literal["created_at", "updated_at"] = "updated_at"

    def position(self, issue: Issue) -> Position:
        return urgency(issue.priority), getattr(issue, self.newest_by), issue.identifier.lower()

    def page(self, db: Database, after: Position | None, limit: int, offset: int = 0) -> Sql:
        """What follows WHERE in a query on `issues`."""
        where = self.where(db)
        if after:
            beyond = Sql(f"(urgency, {self.newest_by}, key) < (?, ?, ?)", after)
            where = joined("AND", [where, beyond])
        order = f"urgency DESC, {self.newest_by} DESC, key DESC"
        # Choosing by `num` first keeps the wide rows out of any sort.
        chosen = f"SELECT num FROM issues WHERE {where.text} ORDER BY {order} LIMIT ? OFFSET ?"
        return Sql(f"num IN ({chosen}) ORDER BY {order}", (*where.params, limit, offset))

    def count(self, db: Database) -> int:
        where = self.where(db)
        return int(db.value(f"SELECT count(*) FROM issues WHERE {where.text}", where.params))

    def where(self, db: Database) -> Sql:
        tests = [*self.conditions]
        narrow = [_labelled(db, label) for label in self.labels]
        if self.search.strip():
            indexed, exact = _searched(db, self.search)
            narrow += indexed
            tests += exact
        if self.substring:
            tests.append(db.containing("data", ISSUE_TEXT, self.substring))
        # A handful of matches is the best way in, so the other indexes must not compete with it.
        led_by_few = any(is_few for is_few, _ in narrow)
        for column, values in self.columns.items():
            tests.append(among(db.unindexed(column) if led_by_few else column, values))
        if self.is_open is not None:
            tests.append(
                Sql(f"{db.unindexed('open') if led_by_few else 'open'} = {self.is_open:d}")
            )
        if not self.include_archived:
            tests.append(Sql("archived = 0"))
        return joined("AND", [test for _, test in narrow] + tests)


def among(column: str, values: list[Any]) -> Sql:
    """Like `one_of`, but None allows an empty column."""
    allowed = [one_of(column, given)] if (given := [v for v in values if v is not None]) else []
    return joined("OR", allowed + [Sql(f"{column} IS NULL")] * (None in values))


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _is_few(db: Database, matches: Sql) -> bool:
    few = FEW * db.walking_cost
    capped = f"SELECT count(*) FROM ({matches.text} LIMIT {few}) AS matches"
    return bool(db.value(capped, matches.params) < few)


def _labelled(db: Database, label: str) -> tuple[bool, Sql]:
    ids = Sql("SELECT id FROM issue_labels WHERE value = ?", (label,))
    if _is_few(db, ids):
        return True, Sql(f"id IN ({ids.text})", ids.params)
    return False, Sql(f"EXISTS ({ids.text} AND issue_labels.id = issues.id)", ids.params)


def _searched(db: Database, text: str) -> tuple[list[tuple[bool, Sql]], list[Sql]]:
    """A test by the word index, and exact tests for terms such as `C++` that it cannot see."""
    terms = [term.strip('"') or term for term in text.split()]
    spaced = [term for term in terms if term.isascii() or not re.search(_UNSPACED, term)]
    exact = [mentioned(db, term) for term in terms if not (term in spaced and term.isalnum())]
    words = words_of(" ".join(spaced))
    if not words:
        return [], exact
    own, said = db.with_words("issues", words), db.with_words("comments", words)
    matches = Sql(
        f"{own.text} UNION ALL SELECT about.num FROM ({said.text}) AS said "
        "JOIN comments ON comments.num = said.num JOIN issues AS about ON about.id = target_id",
        own.params + said.params,
    )
    if _is_few(db, matches):
        return [(True, Sql(f"num IN ({matches.text})", matches.params))], exact
    in_own, in_said = db.has_words("issues", words), db.has_words("comments", words)
    return [(False, joined("OR", [in_own, _in_a_comment(in_said)]))], exact


def mentioned(db: Database, term: str) -> Sql:
    in_body = db.containing("comments.data", ["body"], term)
    return joined("OR", [db.containing("data", ISSUE_TEXT, term), _in_a_comment(in_body)])


def _in_a_comment(test: Sql) -> Sql:
    return Sql(
        f"EXISTS (SELECT 1 FROM comments WHERE target_id = issues.id AND {test.text})", test.params
    )
