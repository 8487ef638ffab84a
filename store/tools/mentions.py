"""Finds issue keys in free text: commit messages, file names, a README.

It takes two steps, which may run on different machines. `mentions` keeps the hyphenated words,
and `Keys` asks the store which of them are work: `SHA-256` and `UTF-8` are not.
"""

import re
from collections.abc import Iterable, Iterator

from store.db.database import Database, some_of

MENTION_CHARS = 256
KEY_PARTS = 6

_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?:[-_][A-Za-z0-9]++)++(?:\.[0-9]++)*+")
_BUILT_IN = r"LOCAL(-[A-Z][A-Z0-9]*)?-[1-9]\d*"


def mentions(text: str) -> list[str]:
    """Each word that could hold a key, once, in order."""
    words = _WORD.findall(text)
    return list(dict.fromkeys(each for each in words if "-" in each and len(each) <= MENTION_CHARS))


class Keys:
    """A key is `LOCAL-…`, one of the connected tracker's `team`, or any that the store holds."""

    def __init__(self, db: Database, words: Iterable[str], team: str | None = None) -> None:
        of_team = rf"|(?i:(LOCAL-)?{re.escape(team)}-[1-9]\d*)" if team else ""
        self._shape = re.compile(_BUILT_IN + of_team)
        wanted = {run.lower() for word in set(words) for run in _every_run(_parts(word))}
        self._held: set[str] = set()
        for where in some_of("key", wanted):
            found = db.execute(f"SELECT key FROM issues WHERE {where.text}", where.params)
            self._held.update(key for (key,) in found)

    def among(self, words: Iterable[str]) -> list[str]:
        """Each key once, in order."""
        found: dict[str, str] = {}
        for key in (key for word in words for key in self._within(word)):
            found.setdefault(key.lower(), key)
        return list(found.values())

    def _within(self, word: str) -> Iterator[str]:
        """`fix-LOCAL-12-login` holds a key. `LOCAL-ENG-3` is one key, and never `ENG-3`."""
        parts = _parts(word)
        while len(parts) > 1:
            key = next((run for run in _runs(parts) if self._is_key(run)), None)
            if key:
                yield key if key.lower() in self._held else key.upper()
                parts = parts[len(_parts(key)) :]
            else:
                parts = parts[2 if parts[0].lower() == "local-" else 1 :]

    def _is_key(self, run: str) -> bool:
        return run.lower() in self._held or self._shape.fullmatch(run) is not None


def _parts(word: str) -> list[str]:
    """Each with the separator after it. An imported key may have underscores: `my_app-3f`."""
    return re.findall("[^-_]+[-_]?", word)


def _runs(parts: list[str]) -> Iterator[str]:
    """What a key that starts at the first part could be, longest first."""
    ends = range(min(len(parts), KEY_PARTS), 1, -1)
    return ("".join(parts[:end]).rstrip("-_") for end in ends)


def _every_run(parts: list[str]) -> Iterator[str]:
    return (run for start in range(len(parts) - 1) for run in _runs(parts[start:]))
