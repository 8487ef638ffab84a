"""The base of widgets that draw their own lines from Rich text."""

from collections.abc import Iterator
from typing import cast

from rich.console import RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from app.tui import theme
from app.tui.text import one_line
lazy from app.tui.app import MusterApp


class InMuster(Widget):
    @property
    def muster(self) -> MusterApp:
        return cast(MusterApp, self.app)


class Painted(InMuster):
    ALLOW_SELECT = False

    _title: tuple[str, ...] = ()
    _caption: tuple[str, ...] = ()

    @property
    def ground(self) -> Style:
        return theme.console(self.app.theme).get_style("page")

    def paint(self, text: Text, style: str = "none") -> Strip:
        """One line, as wide as the widget, over the background that `style` names."""
        console, width = theme.console(self.app.theme), self.size.width
        ground = self.ground + console.get_style(style)
        line = Segment.adjust_line_length(list(Text.assemble(text).render(console)), width)
        return Strip(Segment.simplify(Segment.apply_style(line, ground)), width)

    def paint_block(self, block: RenderableType) -> Iterator[Strip]:
        """Anything that Rich can draw, wrapped to the widget's width."""
        console, width = theme.console(self.app.theme), max(self.size.width, 1)
        ground = self.ground
        segments = console.render(block, console.options.update(width=width, height=None))
        for line in Segment.split_and_crop_lines(segments, width, include_new_lines=False):
            yield Strip(Segment.apply_style(line, ground), width)

    def entitle(self, *parts: str) -> None:
        """Write on the top border. That redraws the whole widget, so only a change is written."""
        if parts != self._title:
            self._title, self.border_title = parts, _label(parts)

    def caption(self, *parts: str) -> None:
        """The same, on the bottom border."""
        if parts != self._caption:
            self._caption, self.border_subtitle = parts, _label(parts)

    def blank(self) -> Strip:
        return Strip.blank(self.size.width, self.ground)

    def repaint(self) -> None:
        """Draw afresh: the size or the theme has changed."""
        self.refresh()

    def on_resize(self) -> None:
        self.repaint()


def _label(parts: tuple[str, ...]) -> Text | None:
    return Text(" · ".join(one_line(part) for part in parts if part)) or None


class Line(Painted):
    """One line of text that is styled by role."""

    DEFAULT_CSS = "Line { height: 1; }"

    def __init__(self, text: Text | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self.text = text or Text()

    def show(self, text: Text) -> None:
        if text != self.text:
            self.text = text
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return self.paint(self.text)
