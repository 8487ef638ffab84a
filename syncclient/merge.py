"""Two people's edits to one text merge if they touch different lines."""

from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from store.model.shape import Json

MERGED_FIELD = "description"


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def merged_arguments(arguments: Json, conflicts: list[Json]) -> Json | None:
    """The edit restated on top of the other writer's text, if that is its only conflict."""
    if [conflict["field"] for conflict in conflicts] != [MERGED_FIELD]:
        return None
    seen, theirs = arguments["ifUnchanged"], conflicts[0]["current"] or ""
    if MERGED_FIELD not in arguments:
        return None
    text = merge(seen[MERGED_FIELD] or "", arguments[MERGED_FIELD], theirs)
    if text is None:
        return None
    return arguments | {MERGED_FIELD: text, "ifUnchanged": seen | {MERGED_FIELD: theirs}}


def merge(base: str, mine: str, theirs: str) -> str | None:
    """None where both changed the same lines, or added different ones at the same place."""
    lines = base.split("\n")
    hunks = sorted(_hunks(lines, mine) | _hunks(lines, theirs))
    for first, second in pairwise(hunks):
        if second.start < first.end or first[:2] == second[:2]:
            return None
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = hunk.lines
    return "\n".join(lines)


def _hunks(base: list[str], edited: str) -> set[_Hunk]:
    lines = edited.split("\n")
    steps = SequenceMatcher(None, base, lines).get_opcodes()
    return {_Hunk(i, j, tuple(lines[m:n])) for kind, i, j, m, n in steps if kind != "equal"}
