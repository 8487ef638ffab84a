"""Keeps each line with its border on, so that scrolling frames only the lines that are new."""

from typing import Any

from textual._styles_cache import StylesCache
from textual.css.styles import StylesBase
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class Framing(StylesCache):
    """Textual keeps lines by their place, and so does all the work again for one that moves."""

    def __init__(self) -> None:
        super().__init__()
        self._frame: object = None
        self._framed: dict[int, tuple[Strip, Strip]] = {}
        """By the identity of the bare line, which is held so that no other can take it."""

    def render_widget(self, widget: Widget, crop: Region) -> list[Strip]:
        styles, size = widget.styles, widget.size
        frame = (size, styles.border)  # After any other change, the bare lines are new too.
        if frame != self._frame or len(self._framed) > 4 * size.height:
            self._frame, self._framed = frame, {}
        self._inside = range(top := styles.gutter.top, top + size.height)
        self._bare_line = widget.render_line
        return super().render_widget(widget, crop)

    def render_line(self, styles: StylesBase, y: int, *rest: Any) -> Strip:
        if y not in self._inside:
            return super().render_line(styles, y, *rest)
        bare = self._bare_line(y - self._inside.start)
        if id(bare) not in self._framed:
            self._framed[id(bare)] = (bare, super().render_line(styles, y, *rest))
        return self._framed[id(bare)][1]
