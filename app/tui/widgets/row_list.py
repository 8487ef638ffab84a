"""A list of any length, with a cursor and marks. It draws only the rows in view."""

from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import ClassVar

from rich.align import Align
from rich.text import Text
from textual import events
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from app.tui.actions import MARKING, MOVING, Actions
from app.tui.widgets.framing import Framing
from app.tui.widgets.painted import Painted
from app.tui.widgets.rows import FixedRows, Row, Rows
from app.tui.widgets.window import Window
from store.model.refusals import Refusal

MOST_MARKS = 1_000
GUTTER = 2


class RowList(Painted, can_focus=True):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (MOVING, MARKING)

    class Moved(Message):
        """The cursor is on another row, or the marks have changed."""

    class Chosen(Message):
        """A row was double-clicked."""

    def __init__(
        self,
        *,
        markable: bool = False,
        lines: int = 1,
        gap: int = 0,
        id: str | None = None,
        classes: str = "",
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.markable = markable
        self.lines, self.gap = lines + gap, gap
        """How many lines each row takes, and how many of those are left blank below it."""
        self.marks: dict[str, Row] = {}
        self.empty = Text()
        """Shown as a block in the middle when there are no rows."""
        self.window = Window()
        self.window.height = 24
        self._painted: dict[tuple[str, str], tuple[object, list[Strip]]] = {}
        """By key and cursor, so that the row which the cursor leaves is ready as it was."""
        self._styles_cache = Framing()
        self._width = 0
        self._blank = Strip([])
        self._empty_lines: list[Strip] = []

    @property
    def current(self) -> Row | None:
        return self.window.current

    @property
    def chosen(self) -> list[Row]:
        """The marked rows, or else the one under the cursor."""
        return list(self.marks.values()) or ([self.current] if self.current else [])

    def show(self, rows: Rows | Iterable[Row], *, from_top: bool = False) -> None:
        """Replace the rows. The cursor stays on its row, and that row on its line."""
        source = FixedRows(rows) if isinstance(rows, Iterable) else rows
        if isinstance(source, FixedRows):
            self.marks = {key: row for key in self.marks if (row := source.first_of([key]))}
        if from_top:
            self.window.source = source
            self._change(self.window.to_first)
        else:
            self._change(lambda: self.window.reload(source))

    def select(self, key: str) -> bool:
        """Put the cursor on a row, if the list has it."""
        self._change(lambda: self.window.select(key))
        return self.current is not None and self.current.key == key

    def move(self, steps: int) -> None:
        self._change(lambda: self.window.move(steps))

    def can(self, action: str) -> bool:
        if action == "clear_marks":
            return bool(self.marks)
        return not action.startswith("mark") or (self.markable and self.current is not None)

    def action_down(self) -> None:
        self.move(1)

    def action_up(self) -> None:
        self.move(-1)

    def action_next_page(self) -> None:
        self.move(max(self.window.height - 1, 1))

    def action_previous_page(self) -> None:
        self.move(-max(self.window.height - 1, 1))

    def action_first(self) -> None:
        self._change(self.window.to_first)

    def action_last(self) -> None:
        self._change(self.window.to_last)

    def action_mark(self) -> None:
        if (row := self.current) and not self.marks.pop(row.key, None):
            self._mark([row])
        self._marks_changed()
        self.move(1)

    def action_mark_range(self) -> None:
        source, here = self.window.source, self.current
        if here is None:
            return
        last = next(reversed(self.marks), here.key)
        for side in (source.before(here, MOST_MARKS)[::-1], source.after(here, MOST_MARKS)):
            if last in (keys := [row.key for row in side]):
                self._mark(side[: keys.index(last)][::-1])
                break
        self._mark([here])

    def action_mark_all(self) -> None:
        self._mark(self.window.source.after(None, 2 * MOST_MARKS + 2))

    def action_clear_marks(self) -> None:
        self.marks.clear()
        self._marks_changed()

    def _mark(self, rows: list[Row]) -> None:
        added = {row.key: row for row in rows if not row.is_heading}
        if len(self.marks | added) > MOST_MARKS:
            raise Refusal(f"at most {MOST_MARKS:,} rows can be marked; narrow the list first")
        self.marks |= added
        self._marks_changed()

    def _marks_changed(self) -> None:
        self.refresh()
        self.post_message(self.Moved())

    def _change(self, change: Callable[[], object]) -> None:
        """Redraw only the rows that look different afterwards."""
        window, lines, width = self.window, self.lines, self.size.width
        was, before = window.current, self._looks()
        change()
        pairs = enumerate(zip_longest(before, self._looks()))
        changed = [Region(0, n * lines, width, lines) for n, (old, new) in pairs if old != new]
        if not (before and window.rows):
            self.refresh()
        elif changed:
            self.refresh(*changed)
        if (was and was.key) != (window.current and window.current.key):
            self.post_message(self.Moved())

    def _looks(self) -> list[tuple[Row, bool]]:
        current = self.window.current
        return [(row, row is current) for row in self.window.visible]

    def repaint(self) -> None:
        self._painted.clear()
        self._blank = self.blank()
        if self.size.height:
            self.window.height = max((self.size.height + self.gap) // self.lines, 1)
            self.window.fit()
        self.refresh()

    @property
    def shows_cursor(self) -> bool:
        return True

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Rows have only the theme's colours, so no line need be copied to translate others."""
        filters = super().get_line_filters()
        return [each for each in filters if not isinstance(each, ANSIToTruecolor)]

    def render_lines(self, crop: Region) -> list[Strip]:
        if (width := self.size.width) != self._width:  # Too slow to ask for on every line.
            self._width, self._blank = width, self.blank()
        self._empty_lines = [] if self.window.rows else self._paint_empty()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        window = self.window
        if not window.rows:
            return self._empty_lines[y] if y < len(self._empty_lines) else self._blank
        place, line = divmod(y, self.lines)
        if place >= len(visible := window.visible) or line >= self.lines - self.gap:
            return self._blank
        row, cursor = visible[place], "none"
        if row is window.current and self.shows_cursor:
            cursor = "cursor" if self.has_focus or not self.can_focus else "cursor.idle"
        look = (row, cursor, row.key in self.marks, self._width)
        known = self._painted.get((row.key, cursor))
        if known is None or known[0] != look:
            if len(self._painted) > 4 * window.height:
                self._painted.clear()
            known = self._painted[row.key, cursor] = (look, self._paint_row(*look))
        return known[1][line]

    def _paint_row(self, row: Row, cursor: str, is_marked: bool, width: int) -> list[Strip]:
        drawn = row.draw(width - GUTTER - 1)
        lines = [*drawn.split(), *[Text()] * self.lines] if self.lines > 1 else [drawn]
        bar = (" " if cursor == "none" else "▌", "accent" if cursor == "cursor" else "faint")
        return [
            self.paint(
                Text.assemble(bar, ("◆" if is_marked and not n else " ", "accent"), line), cursor
            )
            for n, line in enumerate(lines[: self.lines - self.gap])
        ]

    def _paint_empty(self) -> list[Strip]:
        lines = list(self.paint_block(Align.center(self.empty)))
        return [self.blank()] * ((self.size.height - len(lines)) * 2 // 5) + lines

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        rows = self.window.visible[offset.y // self.lines :] if offset else []
        if not rows or rows[0].is_heading:
            return
        self.select(rows[0].key)
        if event.ctrl and self.markable:
            self.action_mark()
        elif event.chain > 1 or not self.can_focus:
            self.post_message(self.Chosen())

    def on_mouse_scroll_down(self) -> None:
        self.move(2)

    def on_mouse_scroll_up(self) -> None:
        self.move(-2)
