"""The issues as cards, in a column for each status."""

from collections.abc import Callable
from typing import Any, ClassVar

from app.tui.actions import Actions
from app.tui.issues.actions import BOARD
from app.tui.issues.look import CARD_LINES
from app.tui.widgets.painted import InMuster
from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row, Rows
from store.model.records import IssueStatus

COLUMN_WIDTH = 26


class Column(RowList):
    @property
    def shows_cursor(self) -> bool:
        return isinstance(self.parent, Board) and self.parent.column is self


class Board(InMuster):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (BOARD,)

    def __init__(self, marks: dict[str, Row], switched: Callable[[RowList], None]) -> None:
        super().__init__()
        self.marks, self.switched = marks, switched
        self.statuses: list[IssueStatus] = []
        self.columns: dict[str, RowList] = {}
        self.index = 0
        self._leftmost = 0

    @property
    def column(self) -> RowList:
        return self.columns[self.statuses[self.index].id]

    @property
    def has_cards(self) -> bool:
        return any(self.columns[status.id].current for status in self.statuses)

    def show(
        self, statuses: list[IssueStatus], rows_in: Callable[[str], Rows], keep: str | None
    ) -> None:
        """The cursor follows the issue `keep` to whichever column has it."""
        had_cards = self.has_cards
        self.statuses, self.index = statuses, min(self.index, len(statuses) - 1)
        for status in statuses:
            if status.id not in self.columns:
                column = Column(markable=True, lines=CARD_LINES, gap=1, classes="panel")
                column.marks = self.marks
                self.columns[status.id] = column
                self.mount(column)
            self.columns[status.id].show(rows_in(status.id))
        in_order = [self.columns[status.id] for status in statuses]
        if in_order != [each for each in self.children if each in in_order]:
            self.sort_children(key=lambda each: in_order.index(each) if each in in_order else -1)
        if not had_cards and self.has_cards and not self.column.current:
            self._go(next(n for n, column in enumerate(in_order) if column.current))
        if keep and not (self.column.current and self.column.current.key == keep):
            self.select(keep)
        self._arrange()

    def show_sizes(self, sizes: dict[Any, int]) -> None:
        for status in self.statuses:
            self.columns[status.id].entitle(f"{status.name} {sizes.get(status.id, 0):,}")

    def select(self, issue_id: str) -> bool:
        for index, status in enumerate(self.statuses):
            if self.columns[status.id].select(issue_id):
                self._go(index)
                return True
        return False

    def _go(self, index: int) -> None:
        had_focus = self.screen.focused in self.columns.values()
        self.index = max(0, min(index, len(self.statuses) - 1))
        self.column.display = True
        for column in self.columns.values():
            column.refresh()
        if had_focus:
            self.screen.set_focus(self.column)
        self._arrange()
        self.switched(self.column)

    def _arrange(self) -> None:
        """Show as many columns as fit, around the cursor's."""
        fitting = max((self.size.width or self.app.size.width) // COLUMN_WIDTH, 1)
        leftmost = min(self._leftmost, self.index, len(self.statuses) - fitting)
        self._leftmost = max(leftmost, self.index - fitting + 1, 0)
        shown = [status.id for status in self.statuses[self._leftmost :][:fitting]]
        hidden = len(self.statuses) - self._leftmost - len(shown)
        for status_id, column in self.columns.items():
            column.display = status_id in shown
            before = f"← {self._leftmost} more " * bool(self._leftmost and [status_id] == shown[:1])
            beyond = f"{hidden} more →" * bool(hidden and [status_id] == shown[-1:])
            column.caption(before + beyond)

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self) -> None:
        for index, status in enumerate(self.statuses):
            if self.columns[status.id] is self.screen.focused and index != self.index:
                self._go(index)

    def can(self, action: str) -> bool:
        if action.startswith("move"):
            return self.column.current is not None and self._neighbour(action) is not None
        return True

    def action_left(self) -> None:
        self._go(self.index - 1)

    def action_right(self) -> None:
        self._go(self.index + 1)

    def action_move_left(self) -> None:
        self._move("move_left")

    def action_move_right(self) -> None:
        self._move("move_right")

    def _neighbour(self, action: str) -> IssueStatus | None:
        index = self.index + (1 if action == "move_right" else -1)
        return self.statuses[index] if 0 <= index < len(self.statuses) else None

    def _move(self, action: str) -> None:
        if status := self._neighbour(action):
            self.muster.editing.set_status(self.muster.editing.selected(), status)
