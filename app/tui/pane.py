"""What the shell expects of a screen, and the list beside a detail that most screens are."""

import time
from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from app.tui.actions import READING, Actions
from app.tui.widgets.document import Document
from app.tui.widgets.painted import InMuster
from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row
from store.model.records import Issue
from store.tools.context import Tx
lazy from app.tui.issues.detail import issue_detail

DETAIL_DELAY = 0.05
"""Longer than a held key takes to repeat, so that the cursor never waits for a detail."""
REST_AFTER_DETAIL = 20
"""A multiple of the time that it took, so that a long history is not reread on every write."""


class Pane(InMuster):
    ACTIONS: ClassVar[tuple[Actions, ...]] = ()
    helpers: Sequence[object] = ()
    """Other objects with actions that apply on this screen."""

    def reload(self, tx: Tx) -> None:
        """Show the pool as it is now. It is called on showing, and after every change."""
        raise NotImplementedError

    def selected_issues(self) -> list[str]:
        """The ids of the issues that the editing keys apply to."""
        return []

    def take_focus(self) -> None:
        shown = (each for each in self.screen.focus_chain if self in each.ancestors)
        self.screen.set_focus(next(shown, None))


class SplitPane(Pane):
    """Where the two do not fit side by side, Enter swaps the list for the detail.

    With the class `stacked`, the detail goes under the list instead.
    """

    ACTIONS: ClassVar[tuple[Actions, ...]] = (READING,)

    def __init__(self, *, markable: bool = False, lines: int = 1, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.list = RowList(markable=markable, lines=lines, classes="panel list")
        self.detail = Document(classes="panel detail")
        self._detail_rested_at = 0.0

    def fill(self, tx: Tx) -> None:
        """Give the list its rows."""
        raise NotImplementedError

    def describe(self, tx: Tx, row: Row) -> Iterable[RenderableType]:
        raise NotImplementedError

    def issue_page(self, tx: Tx, issue: Issue) -> Iterable[RenderableType]:
        """For `describe`. It puts the issue's key on the detail's border."""
        self.detail.entitle(issue.identifier)
        return issue_detail(tx, issue)

    def compose(self) -> ComposeResult:
        with Horizontal(classes="split"):
            yield self.list
            yield self.detail

    def reload(self, tx: Tx) -> None:
        """The rows go out a frame before the detail, which takes longer to draw."""
        self.fill(tx)
        self.set_class(self.list.current is None, "empty")
        wait = max(DETAIL_DELAY * 0.7, self._detail_rested_at - time.monotonic())
        self.muster.schedule.soon(wait, self._refresh_detail, name=f"change in {type(self)}")

    def _refresh_detail(self) -> None:
        if self.list.current and self.list.current.key != self.detail.subject:
            self.show_detail_soon()
            return
        began = time.thread_time()
        self._show_detail_now()
        rest = min((time.thread_time() - began) * REST_AFTER_DETAIL, 0.5)
        self._detail_rested_at = time.monotonic() + rest

    def show_detail(self, tx: Tx) -> None:
        row = self.list.current
        self.detail.show(self.describe(tx, row) if row else [Text()], row and row.key)
        self.set_class(row is None, "empty")
        if row is None and self.has_class("reading"):
            self.action_back()

    def show_detail_soon(self) -> None:
        self.set_class(self.list.current is None, "empty")
        self.muster.schedule.after(
            DETAIL_DELAY, self._show_detail_now, name=f"detail of {type(self)}"
        )

    def _show_detail_now(self) -> None:
        with self.muster.workspace.reading() as tx:
            self.show_detail(tx)
        self.muster.show_keys()

    def on_row_list_moved(self) -> None:
        self.show_detail_soon()

    def on_row_list_chosen(self) -> None:
        self.action_read()

    def on_descendant_focus(self) -> None:
        self.set_class(self.screen.focused is self.detail, "reading")

    def can(self, action: str) -> bool:
        if action == "read":
            return not self.has_class("reading") and self.list.current is not None
        return action not in ("back", "next_row", "previous_row") or self.has_class("reading")

    def action_read(self) -> None:
        self._show_detail_now()
        self.add_class("reading")
        self.screen.set_focus(self.detail)

    def action_back(self) -> None:
        self.remove_class("reading")
        self.screen.set_focus(self.list)

    def action_next_row(self) -> None:
        self.list.move(1)

    def action_previous_row(self) -> None:
        self.list.move(-1)
