"""Screen 1: the issues, as a list or a board, beside the one that is selected."""

import re
from collections.abc import Iterable
from functools import partial

import msgspec
from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from app.tui.issues.board import Board
from app.tui.issues.catalogue import Catalogue, Ordered, Survey
from app.tui.issues.empty import why_empty
from app.tui.issues.filter_bar import FilterBar
from app.tui.issues.listing import Listing
from app.tui.issues.view import SORTS, View
from app.tui.issues.view_menus import ViewMenus
from app.tui.pane import DETAIL_DELAY, SplitPane
from app.tui.text import dotted, one_line
from app.tui.widgets.painted import Line
from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row
from app.tui.workspace import Workspace
from store.model.ledger import UNPROJECTED
from store.model.records import Issue, IssueStatus, Project
from store.model.refusals import Refusal
from store.tools import filters
from store.tools.context import Tx
from store.tools.issue_views import name_of

TYPING_PAUSE = 0.15


class IssuesPane(SplitPane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(markable=True)
        self.workspace = workspace
        self.view = workspace.recall("view", View, View())
        self.left_behind: View | None = None
        """The view that a jump to an issue outside it replaced."""
        self.helpers = [ViewMenus(self)]
        self.rows = self.list
        self.board = Board(self.rows.marks, self._switch_to)
        self.filter_bar = FilterBar(self)
        self.notice = Line(id="notice")
        self.catalogue = Catalogue(workspace, self.view)

    def compose(self) -> ComposeResult:
        yield from (self.filter_bar, self.notice)
        with Horizontal(classes="split"):
            yield from (self.rows, self.board, self.detail)

    def take_focus(self) -> None:
        self.screen.set_focus(self.detail if self.has_class("reading") else self.list)

    def selected_issues(self) -> list[str]:
        return [row.key for row in self.list.chosen]

    # The view

    def look(self, view: View, *, from_top: bool = False) -> None:
        """Change the view, and remember it."""
        self.view, self.left_behind = view, None
        self.filter_bar.input.settle_on(view.filter)
        self._show(from_top=from_top)
        self.remember()
        self.action_back()

    def remember(self) -> None:
        self.workspace.notes.put("view", self.view)

    def filter_by(self, text: str) -> None:
        if text.strip() != self.view.filter:
            self.view = msgspec.structs.replace(self.view, filter=text.strip())
            self._show(from_top=True)

    def on_input_changed(self) -> None:
        field = self.filter_bar.input
        # One letter starts a word of nearly every issue, and may be the start of a field's name.
        text = (
            re.sub(r"(^|\s)[A-Za-z]$", "", field.value)
            if self.screen.focused is field
            else field.value
        )
        with self.muster.guarded():
            self.filter_by(text)

    def select(self, issue_id: str) -> bool:
        if self.catalogue.is_slow:
            self._show(from_top=False)  # That order may be older than the issue.
        return (self.board if self.view.board else self.rows).select(issue_id)

    def go_to(self, issue_id: str) -> None:
        """Show the issue, stepping outside the view if need be. Escape comes back."""
        if not self.select(issue_id):
            with self.workspace.reading() as tx:
                issue = tx.get(Issue, issue_id)
            if issue is None:
                raise Refusal("that issue has not reached this machine yet")
            self.left_behind = self.left_behind or self.view
            self.view = View("is:archived" if issue.archived_at else "", sort=self.view.sort)
            self.filter_bar.input.settle_on(self.view.filter)
            self._show(from_top=True)
            self.select(issue_id)
        self.list.marks.clear()
        self.action_read()

    def _show(self, *, from_top: bool) -> None:
        self.catalogue = Catalogue(self.workspace, self.view)
        with self.workspace.reading() as tx:
            self._draw(tx, from_top=from_top)
        self.muster.schedule.after(
            TYPING_PAUSE, partial(self._survey, at_once=True), name="new view"
        )
        self.show_detail_soon()

    # Drawing

    def fill(self, tx: Tx) -> None:
        if self.view.project not in (None, UNPROJECTED) and not tx.get(Project, self.view.project):
            self.view = msgspec.structs.replace(self.view, project=None)
            self.catalogue = Catalogue(self.workspace, self.view)
        # Rather than stall the keyboard, a slow view waits for its survey.
        if self.catalogue.order is not None or not self.catalogue.is_slow:
            self._draw(tx)
        self._survey()

    def _draw(self, tx: Tx, *, from_top: bool = False) -> None:
        listing, marks = self.catalogue.listing(tx), self.rows.marks
        source = self.catalogue.rows(listing)
        # No edit may reach a marked issue that has since left the view.
        for issue_id in marks.keys() - source.holding(list(marks)):
            del marks[issue_id]
        kept = self.list.current.key if self.list.current and not from_top else None
        was, had_focus = self.list, self.screen.focused is self.list
        if is_board := self.view.board and bool(listing.titles):
            statuses = tx.find_many(IssueStatus, list(listing.titles))
            self.board.show(statuses, partial(self.catalogue.column, tx, listing), kept)
        # A board with no card gives way to the list, which says why.
        self.set_class(has_cards := is_board and self.board.has_cards, "board")
        if has_cards:
            self.list = self.board.column
        else:
            self.list = self.rows
            self.rows.show(source, from_top=from_top)
            if kept and was is not self.rows:
                self.rows.select(kept)
            if self.rows.current is None:
                self.rows.empty = why_empty(tx, self.view, self.muster.keymap)
        if had_focus and was is not self.list:
            self.screen.set_focus(self.list)
        self._show_summary(tx)

    def _switch_to(self, column: RowList) -> None:
        self.list = column
        self.show_detail_soon()

    def _show_summary(self, tx: Tx) -> None:
        view = self.view
        project = name_of(tx, Project, view.project) or (view.project and "No project")
        self.rows.entitle(project or "All projects")
        away = one_line(self.muster.live.elsewhere.notice(view.project))
        self.notice.show(Text.assemble((f" Not shown here: {away}", "warning")))
        self.notice.display = bool(away)
        is_board = self.has_class("board")
        problem = filters.problem(tx, view.filter) if is_board else None
        self.filter_bar.show_summary(
            dotted(
                Text(one_line(problem or ""), "warning"),
                project if is_board else None,
                f"by {view.group}" if view.group != "none" and not view.board else None,
                f"{SORTS[view.sort].title.lower()} first" if view.sort != "priority" else None,
            )
        )

    # Counting, off the interface's thread

    def _survey(self, *, at_once: bool = False) -> None:
        catalogue = self.catalogue
        if at_once:
            self.muster.live.hurry("survey")
        self.muster.live.compute("survey", catalogue.survey, partial(self._surveyed, catalogue))

    def _surveyed(self, catalogue: Catalogue, survey: Survey) -> None:
        if catalogue is not self.catalogue:
            return
        if survey.sizes != catalogue.sizes:
            catalogue.sizes.clear()
            catalogue.sizes |= survey.sizes
            if self.view.group != "none":
                self.rows.repaint()
        if survey.order != catalogue.order:
            catalogue.order = survey.order
            with self.workspace.reading() as tx:
                self._draw(tx)
        if self.view.board:
            self.board.show_sizes(survey.sizes)
        self._count_place()

    def on_row_list_moved(self) -> None:
        self.muster.schedule.after(DETAIL_DELAY, self._count_place, name="cursor at rest")

    def _count_place(self) -> None:
        source, row = self.rows.window.source, self.rows.current
        if isinstance(source, Listing | Ordered) and row and not self.view.board:
            place = partial(source.place_of, issue=row.value)
            self.muster.live.compute("place", place, self._show_place)
        else:
            self._show_place(0)

    def _show_place(self, place: int) -> None:
        total, marked = sum(self.catalogue.sizes.values()), len(self.rows.marks)
        where = f"{min(place, total):,} of {total:,}" if total and place else ""
        self.rows.caption(f"{marked:,} marked" * bool(marked), where)

    def describe(self, tx: Tx, row: Row) -> Iterable[RenderableType]:
        return self.issue_page(tx, tx.get(Issue, row.key) or row.value)
