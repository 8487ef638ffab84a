"""A page of Rich blocks that scrolls. It is drawn only as far as it has been read."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip

from app.tui.actions import MOVING, Actions
from app.tui.widgets.painted import Painted


def link_to(issue_id: str, text: Text) -> Text:
    """A click on the text goes to the issue."""
    text.stylize(Style(meta={"issue": issue_id}))
    return text


@dataclass(frozen=True)
class Inset:
    """A block with `margin` before each of its lines."""

    block: RenderableType
    margin: str = "  "

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        inner = options.update(width=max(options.max_width - len(self.margin), 1))
        margin = Segment(self.margin, console.get_style("rule"))
        for line in Segment.split_lines(console.render(self.block, inner)):
            yield from (margin, *line, Segment.line())


def section(title: str, blocks: Iterable[RenderableType], note: str = "") -> list[RenderableType]:
    """The blocks under a title, or nothing if there are none."""
    blocks = list(blocks)
    heading = Text.assemble((title, "title"), (f"  {note}", "muted"))
    return [Text(), heading, *blocks] if blocks else []


class Document(Painted, can_focus=True):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (MOVING,)

    def __init__(self, *, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self.subject: str | None = None
        self.top = 0
        self._blocks: list[RenderableType] = []
        self._lines: list[Strip] = []
        self._unread: Iterator[Strip] = iter(())

    def show(self, blocks: Iterable[RenderableType], subject: str | None = None) -> None:
        """The place is kept while the subject stays the same."""
        blocks = list(blocks)
        if subject != self.subject:
            self.subject, self.top = subject, 0
        elif blocks == self._blocks:
            return
        self._blocks = blocks
        self.repaint()

    @property
    def text(self) -> str:
        self._read_to(sys.maxsize)
        return "\n".join(line.text.rstrip() for line in self._lines)

    def repaint(self) -> None:
        self._lines = []
        self._unread = (line for block in self._blocks for line in self.paint_block(block))
        if self.size.height:
            self.scroll_by(0)

    def scroll_by(self, lines: int) -> None:
        height = self.size.height
        self._read_to(self.top + lines + height + 1)
        self.top = max(0, min(self.top + lines, len(self._lines) - height))
        more = "↑" * (self.top > 0) + "↓" * (len(self._lines) > self.top + height)
        self.caption(more and f"{more} more")
        self.refresh()

    def _read_to(self, end: int) -> None:
        self._lines += islice(self._unread, max(0, end - len(self._lines)))

    def render_line(self, y: int) -> Strip:
        self._read_to(self.top + y + 1)
        return self._lines[self.top + y] if self.top + y < len(self._lines) else self.blank()

    def action_down(self) -> None:
        self.scroll_by(1)

    def action_up(self) -> None:
        self.scroll_by(-1)

    def action_next_page(self) -> None:
        self.scroll_by(self.size.height - 2)

    def action_previous_page(self) -> None:
        self.scroll_by(2 - self.size.height)

    def action_first(self) -> None:
        self.scroll_by(-self.top)

    def action_last(self) -> None:
        self.scroll_by(sys.maxsize // 2)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_by(3)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_by(-3)

    def on_click(self, event: events.Click) -> None:
        if issue_id := event.style.meta.get("issue"):
            self.app.call_later(self.muster.open_issue, issue_id)
