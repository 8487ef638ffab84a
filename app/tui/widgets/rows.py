"""What a `RowList` shows. It asks only for the neighbours of a row, so length costs nothing."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from rich.text import Text

from app.tui.text import fit, one_line


class Row(NamedTuple):
    key: str
    """Unique in its list and stable, so that the cursor and the marks can follow the row."""
    draw: Callable[[int], Text]
    """Given the width. It is called only if the row comes into view, and must not read the pool."""
    value: Any = None
    is_heading: bool = False
    """The cursor skips headings."""


def heading(title: str, note: str = "", key: str = "") -> Row:
    line = Text.assemble((one_line(title), "title"), (f"  {note}" if note else "", "muted"), " ")

    def draw(width: int) -> Text:
        rule = "─" * (width - line.cell_len)
        return fit(Text.assemble(line, (rule, "rule")), width)

    return Row(f"heading:{key or title}", draw, is_heading=True)


class Rows(Protocol):
    def after(self, row: Row | None, count: int) -> list[Row]:
        """The rows just below `row`, or the first ones."""

    def before(self, row: Row | None, count: int) -> list[Row]:
        """The rows just above `row`, or the last ones, in the order shown."""

    def first_of(self, keys: Sequence[str]) -> Row | None:
        """The first of `keys` that is in the list, as it stands now."""


class FixedRows:
    """Rows that are all in memory."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._rows = list(rows)
        self._index = {row.key: index for index, row in enumerate(self._rows)}

    def after(self, row: Row | None, count: int) -> list[Row]:
        start = self._index[row.key] + 1 if row else 0
        return self._rows[start : start + count]

    def before(self, row: Row | None, count: int) -> list[Row]:
        end = self._index[row.key] if row else len(self._rows)
        return self._rows[max(0, end - count) : end]

    def first_of(self, keys: Sequence[str]) -> Row | None:
        return next((self._rows[self._index[key]] for key in keys if key in self._index), None)
