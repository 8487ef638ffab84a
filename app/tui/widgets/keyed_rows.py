"""Rows of which only the keys are known at first. A row is read when it nears the screen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row, heading
from app.tui.workspace import Workspace
from store.tools.context import Tx

Outline = Sequence[str | Row]
"""A list's keys in order, among rows that need no reading."""
Load = Callable[[Tx, list[str]], Iterable[Row]]
"""The rows for some keys, less any that have gone."""


@dataclass(frozen=True)
class Drawing:
    """Like a `partial`, but equal to another of the same things, so its row is not redrawn."""

    draw: Callable[..., Text]
    things: tuple[Any, ...]

    def __call__(self, width: int) -> Text:
        return self.draw(*self.things, width)


def drawing(draw: Callable[..., Text], *things: Any) -> Drawing:
    return Drawing(draw, things)


def grouped(title: str, keys: Sequence[str], note: str = "") -> list[str | Row]:
    """The keys under a heading that counts them, or nothing if there are none."""
    return [heading(title, note or f"{len(keys):,}"), *keys] if keys else []


def show_keyed(rows: RowList, outline: Outline, load: Load, *, from_top: bool = False) -> None:
    source = KeyedRows(rows.muster.workspace, outline, load)
    rows.marks = {key: row for key, row in rows.marks.items() if key in source.places}
    if not from_top:
        source.read(row.key for row in rows.window.visible)  # Together, not a few at a time.
    rows.show(source, from_top=from_top)


@contextmanager
def moving_on(rows: RowList) -> Iterator[None]:
    """For a change that sends the chosen rows elsewhere in the list: the cursor takes the next."""
    chosen, here = {row.key for row in rows.chosen}, rows.current
    below = rows.window.source.after(here, 2) if here and here.key in chosen else []
    following = next((row for row in below if not row.is_heading and row.key not in chosen), None)
    rows.window.heir = following.key if following else None
    try:
        yield
    finally:
        rows.window.heir = None
    rows.action_clear_marks()
    if following:
        rows.select(following.key)


class KeyedRows:
    def __init__(self, workspace: Workspace, outline: Outline, load: Load) -> None:
        self._workspace, self._load = workspace, load
        self._keys = [each if isinstance(each, str) else each.key for each in outline]
        self.places = {key: place for place, key in enumerate(self._keys)}
        self._rows: dict[str, Row | None] = {e.key: e for e in outline if not isinstance(e, str)}

    def after(self, row: Row | None, count: int) -> list[Row]:
        return self._first(count, self._keys[self.places[row.key] + 1 if row else 0 :])

    def before(self, row: Row | None, count: int) -> list[Row]:
        return self._first(count, self._keys[: self.places[row.key] if row else None][::-1])[::-1]

    def first_of(self, keys: Sequence[str]) -> Row | None:
        return next(iter(self._first(1, [key for key in keys if key in self.places])), None)

    def read(self, keys: Iterable[str]) -> None:
        if unread := [key for key in keys if key in self.places and key not in self._rows]:
            with self._workspace.reading() as tx:
                self._rows |= dict.fromkeys(unread) | {r.key: r for r in self._load(tx, unread)}

    def _first(self, count: int, keys: list[str]) -> list[Row]:
        rows: list[Row] = []
        taken = 0
        while some := keys[taken : taken + count - len(rows)]:
            taken += len(some)
            self.read(some)
            rows += [row for key in some if (row := self._rows[key])]
        return rows
