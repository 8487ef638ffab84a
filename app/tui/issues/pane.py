"""Screen 1: the issues, as a list or a board, beside the one that is selected."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from app.tui.actions import GLOBAL, Actions
from app.tui.issues.actions import BROWSING, EDITING
from app.tui.issues.board import Board
from app.tui.issues.filter_bar import FilterBar
from app.tui.issues.listing import Listing, query_of, tally, within
from app.tui.issues.view import GROUPINGS, OPEN, SORTS, View, statuses_in_flow
from app.tui.issues.view_menus import ViewMenus
from app.tui.pane import DETAIL_DELAY, SplitPane
from app.tui.text import dotted, one_line
from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row
from app.tui.workspace import Workspace
from store.db.issue_query import IssueQuery
from store.model.ledger import UNPROJECTED
from store.model.records import CLOSED, Issue, IssueStatus, Project
from store.model.refusals import Refusal
from store.tools import filters
from store.tools.context import Tx
from store.tools.issue_views import name_of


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
        self._sizes: dict[Any, int] = {}

    def compose(self) -> ComposeResult:
        yield self.filter_bar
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
        self.filter_bar.input.write(view.filter)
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
        with self.muster.guarded():
            self.filter_by(self.filter_bar.input.value)

    def select(self, issue_id: str) -> bool:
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
            self.filter_bar.input.write(self.view.filter)
            self._show(from_top=True)
            self.select(issue_id)
        self.list.marks.clear()
        self.action_read()

    def _show(self, *, from_top: bool) -> None:
        """Marks are dropped, so that no edit reaches an issue that the view now hides."""
        self.rows.marks.clear()
        self._sizes.clear()
        with self.workspace.reading() as tx:
            self.fill(tx, from_top=from_top)
        self.show_detail_soon()

    # Drawing

    def fill(self, tx: Tx, *, from_top: bool = False) -> None:
        view = self.view
        if view.project not in (None, UNPROJECTED) and not tx.get(Project, view.project):
            view = msgspec.structs.replace(view, project=None)
        query = query_of(tx, view)
        kept = self.list.current.key if self.list.current and not from_top else None
        self.set_class(is_board := view.board and bool(statuses_in_flow(tx)), "board")
        if is_board:
            self._fill_board(tx, query, kept)
        else:
            self.rows.show(Listing(self.workspace, tx, view, query, self._sizes), from_top=from_top)
            if kept and self.list is not self.rows:
                self.rows.select(kept)
            self.list = self.rows
            self.rows.empty = Text() if self.rows.current else self._why_empty(tx)
        self._show_summary(tx, view)
        column = "status_id" if view.board else GROUPINGS[view.group].column
        show = partial(self._show_sizes, self.view)
        self.muster.live.compute("sizes", lambda tx: tally(tx, view, column), show)

    def _fill_board(self, tx: Tx, query: IssueQuery, kept: str | None) -> None:
        every = statuses_in_flow(tx)
        possible = [
            status
            for status in every
            if query.is_open in (None, status.type not in CLOSED)
            if status.id in query.columns.get("status_id", [status.id])
        ]

        def rows_in(status: IssueStatus) -> Listing:
            return Listing(self.workspace, tx, self.view, within(query, "status_id", status.id), {})

        self.board.show(possible or every, rows_in, kept)
        self.list = self.board.column

    def _switch_to(self, column: RowList) -> None:
        self.list = column
        self.show_detail_soon()

    def _show_summary(self, tx: Tx, view: View) -> None:
        project = name_of(tx, Project, view.project) or (view.project and "No project")
        self.rows.border_title = Text(one_line(project or "All projects"))
        problem = filters.problem(tx, view.filter) if self.list.current is None else None
        self.filter_bar.show_summary(
            Text(one_line(problem), "warning")
            if problem and view.board
            else dotted(
                project if view.board else None,
                f"by {view.group}" if view.group != "none" and not view.board else None,
                f"{SORTS[view.sort].title.lower()} first" if view.sort != "priority" else None,
            )
        )

    def _show_sizes(self, view: View, sizes: dict[Any, int]) -> None:
        if view != self.view:
            return
        if sizes != self._sizes:
            self._sizes.clear()
            self._sizes |= sizes
            self.rows.repaint()
        self.board.show_sizes(sizes)
        self._count_place()

    def _count_place(self) -> None:
        listing, row = self.rows.window.source, self.rows.current
        if isinstance(listing, Listing) and row and not self.view.board:
            place = partial(listing.place_of, issue=row.value)
            self.muster.live.compute("place", place, self._show_place)
        else:
            self._show_place(0)

    def _show_place(self, place: int) -> None:
        total, marked = sum(self._sizes.values()), len(self.rows.marks)
        where = f"{min(place, total):,} of {total:,}" if total else ""
        note = dotted(f"{marked:,} marked" * bool(marked), where)
        if note.plain != (self.rows.border_subtitle or ""):
            self.rows.border_subtitle = note.plain

    def on_row_list_moved(self) -> None:
        self.muster.after(DETAIL_DELAY, self._count_place, name="cursor at rest")

    def _why_empty(self, tx: Tx) -> Text:
        def key(part: Actions, action: str) -> tuple[str, str]:
            return self.muster.keymap.hint(part, action), "key"

        if tx.db.value("SELECT 1 FROM issues LIMIT 1"):
            problem = filters.problem(tx, self.view.filter)
            is_plain = self.view.filter == OPEN
            title = "Nothing is open here" if is_plain else "No issue matches"
            return Text.assemble(
                (f"{title}\n\n", "title"),
                (f"{one_line(problem)}\n\n" if problem else "", "warning"),
                key(EDITING, "new") if is_plain else key(BROWSING, "reset"),
                (" new issue   " if is_plain else " clear the filter   ", "muted"),
                key(BROWSING, "views"),
                (" other views   ", "muted"),
                key(BROWSING, "switch_project"),
                (" other projects", "muted"),
            )
        if not self.muster.live.status.is_loaded:
            return Text("Fetching the issues…", "muted")
        ways = (
            (key(EDITING, "new")[0], "write the first one"),
            ("muster import FILE", "bring them from another tracker"),
            ("muster setup", "connect your coding agents"),
            ("muster demo", "look around a busy project"),
            (key(GLOBAL, "help")[0], "see every key"),
        )
        lines = [Text.assemble((f"{a:20}", "key"), (b, "muted")) for a, b in ways]
        return Text("\n").join([Text("No issues yet\n", "title"), *lines])

    def describe(self, tx: Tx, row: Row) -> Iterable[RenderableType]:
        from app.tui.issues.detail import issue_detail  # Not needed for the first frame.

        issue = tx.get(Issue, row.key) or row.value
        if (key := one_line(issue.identifier)) != self.detail.border_title:
            self.detail.border_title = Text(key)
        return issue_detail(tx, issue)
