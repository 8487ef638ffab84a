"""Markdown for a `Document`, parsed a piece at a time as it scrolls into view."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from app.tui.text import plain
lazy from app.tui.widgets.markdown import Markdown

PIECE_CHARS = 1_500


@dataclass(frozen=True)
class Prose:
    source: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for number, piece in enumerate(_pieces(plain(self.source))):
            if number:
                yield Text()
            yield Markdown(piece)


def _pieces(source: str) -> Iterator[str]:
    """Cut before an unindented line that follows a blank one, outside any fence."""
    if "]: " in source and len(source) < 20 * PIECE_CHARS:
        yield source  # A link's definition must stay with its uses.
        return
    piece: list[str] = []
    size, fence = 0, ""
    for line in source.split("\n"):
        if size > PIECE_CHARS and not fence and not piece[-1] and line[:1].strip():
            yield "\n".join(piece)
            piece, size = [], 0
        if (start := line.lstrip()[:3]) in ("```", "~~~") and fence in ("", start):
            fence = "" if fence else start
        piece.append(line)
        size += len(line) + 1
    yield "\n".join(piece)
