"""Keeps both ends of each imported relation in step, whichever arrives first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from store.db.database import one_of
from store.model.records import Issue
from store.tools.context import Tx
from store.tools.relations import INVERSE, Relation


class Edge(NamedTuple):
    issue_id: str
    relation: Relation
    other_id: str


class Links:
    """Two new issues are stored already linked. Every other link waits until all issues are in."""

    def __init__(self) -> None:
        self.inbound: defaultdict[str, dict[tuple[Relation, str], None]] = defaultdict(dict)
        """What other new issues say of each new one, once and in order."""
        self.removed: list[Edge] = []
        self.added: list[Edge] = []
        self.awaited: list[tuple[str, str]] = []
        """Each issue that named a newcomer before it was here, with the newcomer."""

    def note_arrivals(self, tx: Tx, ids: list[str]) -> None:
        where = one_of("value", ids)
        query = f"SELECT id, value FROM issue_outsiders WHERE {where.text} ORDER BY id, value"
        self.awaited += [(row[0], row[1]) for row in tx.db.execute(query, where.params)]


def attach(issue: Issue, relation: Relation, other_id: str) -> None:
    # A new list, since a shallow copy of the issue may be in use as its earlier state.
    if other_id not in (ids := getattr(issue, relation)):
        setattr(issue, relation, [*ids, other_id])


def detach(issue: Issue, relation: Relation, other_id: str) -> None:
    setattr(issue, relation, [each for each in getattr(issue, relation) if each != other_id])


def prune_outside(issue: Issue) -> None:
    if issue.outside:
        named = {issue.parent_id, issue.duplicate_of, *issue.blocks, *issue.blocked_by}
        named.update(issue.related_to)
        issue.outside = {other: key for other, key in issue.outside.items() if other in named}


def welcome(tx: Tx, pairs: list[tuple[str, str]]) -> None:
    """Turn references to issues that have now arrived into relations."""
    with _changing(tx, chain.from_iterable(pairs)) as issues:
        for issue_id, newcomer_id in pairs:
            issue = issues[issue_id]
            issue.outside.pop(newcomer_id, None)
            for relation, inverse in INVERSE.items():
                if newcomer_id in getattr(issue, relation):
                    attach(issues[newcomer_id], inverse, issue_id)


def set_edges(tx: Tx, edges: list[Edge], *, present: bool) -> None:
    change = attach if present else detach
    both_ways = [*edges, *(Edge(far, INVERSE[name], near) for near, name, far in edges)]
    with _changing(tx, (edge.issue_id for edge in both_ways)) as issues:
        for issue_id, relation, other_id in both_ways:
            if issue_id in issues:
                change(issues[issue_id], relation, other_id)


@contextmanager
def _changing(tx: Tx, ids: Iterable[str]) -> Iterator[dict[str, Issue]]:
    """Each is stored once, however many of its links change."""
    issues = {issue.id: issue for issue in tx.find_many(Issue, list(dict.fromkeys(ids)))}
    yield issues
    for issue in issues.values():
        tx.put(issue)
