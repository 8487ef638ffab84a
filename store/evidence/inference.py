"""Where a file says which issue it is evidence for, when its pusher does not."""

import re
from collections.abc import Iterator
from pathlib import Path

from store.evidence.records import MOST_MENTIONS
from store.tools.mentions import mentions

README_BYTES = 256 * 1024

_ISSUE_URL = re.compile(r"linear\.app/[^/\s]+/issue/([\w-]+)")
_DECLARATION = re.compile(r"(?im)^(?:#{1,6}[ \t]|[ \t>*_-]{0,8}(?:tracks|issue)[*_]{0,2}:).*")


def mentions_around(file: Path, top: Path, root: Path | None = None) -> list[str]:
    """The words that may hold its key, best first: its path, then the nearest README.

    Nothing above `top`, the worktree, counts. The READMEs of `top` and of an evidence `root`
    speak of other work too, so they count only for the files right beside them.
    """
    inside = file.relative_to(top) if file.is_relative_to(top) else Path(file.name)
    texts = [inside.stem, *reversed(inside.parent.parts)]
    if readme := next(_readmes(file, top, root), None):
        with readme.open(encoding="utf-8-sig", errors="replace") as opened:
            text = opened.read(README_BYTES)
        texts += [*_ISSUE_URL.findall(text), *_DECLARATION.findall(text)]
        texts += [text] if readme.parent != top else []
    words = mentions("\n".join(texts))
    # Keys nearly always have a digit, so those words keep their places if the list must be cut.
    if len(words) > MOST_MENTIONS:
        words.sort(key=lambda word: not any(map(str.isdigit, word)))
    return words[:MOST_MENTIONS]


def _readmes(file: Path, top: Path, root: Path | None) -> Iterator[Path]:
    fence = root or file.parent
    above = [each for each in file.parent.parents if each != fence and each.is_relative_to(fence)]
    for folder in [file.parent, *above] if file.is_relative_to(top) else []:
        yield from (each for each in folder.glob("[Rr][Ee][Aa][Dd][Mm][Ee].md") if each.is_file())
