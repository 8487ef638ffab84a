"""Links between issues. Each is stored on both ends, and none may close a loop."""

from collections import deque
from collections.abc import Iterator
from typing import Literal

from store.model.records import Issue
from store.model.refusals import Refusal
from store.tools import lookup
from store.tools.context import Tx

Relation = Literal["blocks", "blocked_by", "related_to"]

INVERSE: dict[Relation, Relation] = {
    "blocks": "blocked_by",
    "blocked_by": "blocks",
    "related_to": "related_to",
}


def add(tx: Tx, issue: Issue, relation: Relation, reference: str) -> None:
    other = another(tx, issue, reference)
    if other.id in getattr(issue, relation):
        return
    if relation == "blocks":
        _refuse_blocker_loop(tx, blocker=issue, blocked=other)
    elif relation == "blocked_by":
        _refuse_blocker_loop(tx, blocker=other, blocked=issue)
    getattr(issue, relation).append(other.id)
    getattr(other, INVERSE[relation]).append(issue.id)
    tx.save(other)


def remove(tx: Tx, issue: Issue, relation: Relation, reference: str) -> None:
    outside = [i for i, key in issue.outside.items() if reference.lower() in (i, key.lower())]
    other_id = outside[0] if outside else lookup.issue(tx, reference).id
    if other_id not in getattr(issue, relation):
        return
    getattr(issue, relation).remove(other_id)
    if (other := tx.get(Issue, other_id)) and issue.id in getattr(other, INVERSE[relation]):
        getattr(other, INVERSE[relation]).remove(issue.id)
        tx.save(other)


def set_parent(tx: Tx, issue: Issue, reference: str | None) -> None:
    parent = another(tx, issue, reference) if reference else None
    line = [parent, *ancestors(tx, parent)] if parent else []
    if issue in line:
        path = _path([issue, *line[: line.index(issue) + 1]])
        raise Refusal(f"that would make {issue.identifier} its own ancestor: {path}")
    issue.parent_id = parent.id if parent else None


def ancestors(tx: Tx, issue: Issue) -> list[Issue]:
    """Nearest first. An imported loop ends where it repeats."""
    line: dict[str, Issue] = {}
    while (parent := tx.get(Issue, issue.parent_id)) and parent.id not in line:
        line[parent.id] = issue = parent
    return list(line.values())


def open_blockers(tx: Tx, issue: Issue) -> list[Issue]:
    return [blocker for blocker in tx.find_many(Issue, issue.blocked_by) if blocker.is_open]


def another(tx: Tx, issue: Issue, reference: str) -> Issue:
    other = lookup.issue(tx, reference)
    if other is issue:
        raise Refusal(f"{issue.identifier} cannot be related to itself")
    return other


def _refuse_blocker_loop(tx: Tx, blocker: Issue, blocked: Issue) -> None:
    """Walk from both ends in step, so that a long chain on one side alone costs nothing."""
    downstream: dict[str, str | None] = {}
    down, up = _walk(tx, blocked, "blocks", downstream), _walk(tx, blocker, "blocked_by", {})
    might_loop = any(d == blocker.id or u == blocked.id for d, u in zip(down, up, strict=False))
    if might_loop and (blocker.id in downstream or blocker.id in down):
        loop = [blocker.id]
        while previous := downstream[loop[-1]]:
            loop.append(previous)
        path = _path([blocker, blocked, *tx.find_many(Issue, loop[-2:0:-1]), blocker])
        raise Refusal(f"that would close a loop of blockers: {path}")


def _walk(
    tx: Tx, start: Issue, relation: Relation, reached_from: dict[str, str | None]
) -> Iterator[str]:
    """The ids that the relation leads to, nearest first. `start` need not be stored yet."""
    reached_from[start.id] = None
    frontier = deque([start.id])
    while frontier:
        current = frontier.popleft()
        issue = start if current == start.id else tx.get(Issue, current)
        for following in getattr(issue, relation, ()):
            if following not in reached_from:
                reached_from[following] = current
                frontier.append(following)
                yield following


def _path(issues: list[Issue]) -> str:
    keys = [issue.identifier for issue in issues]
    return " → ".join(keys if len(keys) <= 20 else [*keys[:10], "…", *keys[-10:]])
