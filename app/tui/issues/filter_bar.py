"""The line above the issues: the filter, and what else shapes the view."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.suggester import Suggester

from app.tui.actions import Actions
from app.tui.issues.actions import FILTERING
from app.tui.widgets.inputs import LineInput
from app.tui.widgets.painted import Line
from app.tui.workspace import Workspace
from store.tools import filters
lazy from app.tui.issues.pane import IssuesPane

EXAMPLE = "No filter. Try is:open p:urgent label:api @lark timeout"


class _Completions(Suggester):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self.workspace = workspace

    def every(self, text: str) -> list[str]:
        with self.workspace.reading() as tx:
            return [each for each in filters.completions(tx, text) if each.isprintable()]

    async def get_suggestion(self, value: str) -> str | None:
        return next((each for each in self.every(value) if each.startswith(value)), None)


class FilterInput(LineInput):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (FILTERING,)

    def __init__(self, pane: IssuesPane) -> None:
        super().__init__(pane.view.filter, EXAMPLE)
        self.pane = pane
        self.suggester = self.completions = _Completions(pane.workspace)
        self.before = self.value
        self._offered: list[str] = []

    def begin(self) -> None:
        self.write(f"{self.value.rstrip()} ".lstrip())
        self.screen.set_focus(self)

    def settle_on(self, text: str) -> None:
        self.write(text)
        self.before = self.value

    def write(self, text: str) -> None:
        self.value = text
        self.cursor_position = len(self.value)

    def action_keep(self) -> None:
        self.settle_on(self.value.strip())
        self.pane.filter_by(self.value)
        self.pane.remember()
        self.pane.action_back()

    def action_revert(self) -> None:
        self.write(self.before)
        self.action_keep()

    def action_complete(self) -> None:
        """Each press takes the next way to finish the word."""
        if self.value in self._offered and len(self._offered) > 1:
            self._offered.append(self._offered.pop(0))
        else:
            self._offered = self.completions.every(self.value)
        self.write(next(iter(self._offered), self.value))

    def action_down(self) -> None:
        self.pane.list.move(1)

    def action_up(self) -> None:
        self.pane.list.move(-1)


class FilterBar(Horizontal):
    def __init__(self, pane: IssuesPane) -> None:
        super().__init__()
        self.input = FilterInput(pane)
        self.summary = Line()
        self.summary.styles.width = 0

    def compose(self) -> ComposeResult:
        yield from (Line(Text("/", "accent"), id="prompt"), self.input, self.summary)

    def show_summary(self, summary: Text) -> None:
        summary = Text.assemble(" " * bool(summary), summary)
        summary.truncate(self.app.size.width * 3 // 5, overflow="ellipsis")
        self.summary.styles.width = summary.cell_len
        self.summary.show(summary)
