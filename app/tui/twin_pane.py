"""Two lists and one detail, which describes the row of whichever list had the focus last."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from app.tui.pane import SplitPane
from app.tui.widgets.row_list import RowList


class TwinPane(SplitPane):
    def __init__(self, second: RowList, *, markable: bool = False) -> None:
        super().__init__(markable=markable)
        self.first, self.second = self.list, second
        second.add_class("panel", "list", "second")

    def compose(self) -> ComposeResult:
        with Horizontal(classes="split"):
            yield self.first
            with Vertical(classes="side"):
                yield self.second
                yield self.detail

    def take_focus(self) -> None:
        self.action_back()

    def turn_to(self, rows: RowList) -> None:
        self.list = rows
        self.action_back()
        self.show_detail_soon()

    def follow_focus(self) -> None:
        focused = self.screen.focused
        if isinstance(focused, RowList) and focused is not self.list and self in focused.ancestors:
            self.turn_to(focused)

    def on_descendant_focus(self) -> None:
        self.follow_focus()

    def can(self, action: str) -> bool:
        self.follow_focus()  # A key typed just after Tab arrives before the news of the focus.
        return super().can(action)
