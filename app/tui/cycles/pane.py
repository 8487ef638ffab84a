"""One project's cycles as a picture, over the issues of the one that is chosen."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult

from app.tui.actions import READING, Action, Actions
from app.tui.cycles import members
from app.tui.cycles.chart import WHEN, Chart, Column, columns_of
from app.tui.dialogs.picker import Choice, Picker
from app.tui.issues import choices
from app.tui.issues.look import issue_rows
from app.tui.issues.writing import named
from app.tui.pane import SplitPane
from app.tui.widgets.keyed_rows import moving_on, show_keyed
from app.tui.widgets.rows import Row
from app.tui.widgets.vacancy import vacancy
from store.model.records import Issue, Project
from store.model.refusals import Refusal
from store.tools import cycle_rules
from store.tools.context import Tx

CYCLES = Actions(
    "cycles",
    "Cycles",
    Action("plan_current", ".", "Plan it into the current cycle", footer="current"),
    Action("plan_next", ">", "Plan it into the next cycle", footer="next"),
    Action("unplan", "-", "Take it out of its cycle", footer="unplan"),
    Action("add", "+", "Add an issue to this cycle, by key or title", footer="add"),
    Action("earlier", "[", "Show the cycle before", footer="earlier"),
    Action("later", "]", "Show the cycle after", footer="later"),
    Action("switch_project", "w", "Switch project", footer="project"),
    Action("issue", "i", "Go to the issue"),
)

NOTE = "cycles:project"


class CyclesPane(SplitPane):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (CYCLES, READING)

    def __init__(self) -> None:
        super().__init__(markable=True)
        self.chart = Chart()
        self.project_id: str | None = None
        self.when = "current"

    def compose(self) -> ComposeResult:
        self.project_id = self.muster.workspace.notes.get(NOTE)
        yield self.chart
        yield from super().compose()

    def fill(self, tx: Tx) -> None:
        project = tx.get(Project, self.project_id) or _likeliest_project(tx)
        self.project_id = project.id if project else None
        self.set_class(project is None, "projectless")
        if project is None:
            self.list.show([])
            self.list.empty = vacancy(
                "Cycles belong to projects",
                "A project's first cycle starts when you plan an issue into it.",
                ("muster project create NAME", "make a project"),
            )
            return
        self.chart.entitle(project.name)
        self._fill_list(tx, project)
        read = partial(columns_of, project_id=project.id)
        self.muster.live.compute("cycles", read, partial(self._show_columns, project.id))

    def _fill_list(self, tx: Tx, project: Project) -> None:
        column = self.chart.columns.get(self.when)
        outline = members.outline(tx, project, self.when, column.summary if column else {})
        show_keyed(self.list, outline, _issue_rows)
        self.list.entitle(f"{self.when.title()} cycle")
        is_past = self.when == "previous"
        words = "No cycle has ended yet." if is_past else "This project has no open issue."
        self.list.empty = vacancy("Nothing here", words)

    def _show_columns(self, project_id: str, columns: dict[str, Column]) -> None:
        if project_id == self.project_id and columns != self.chart.columns:
            self.chart.columns = columns
            self.chart.refresh()
            with self.muster.workspace.reading() as tx:
                if project := tx.get(Project, project_id):
                    self._fill_list(tx, project)

    def describe(self, tx: Tx, row: Row) -> Iterable[RenderableType]:
        return self.issue_page(tx, tx.get(Issue, row.key) or row.value)

    def selected_issues(self) -> list[str]:
        return [row.key for row in self.list.chosen]

    def can(self, action: str) -> bool:
        has_project, has_row = self.project_id is not None, self.list.current is not None
        applies = dict.fromkeys(("plan_current", "plan_next", "unplan", "issue"), has_row) | {
            "add": has_project and self.when != "previous",
            "earlier": has_project and self.when != "previous",
            "later": has_project and self.when != "next",
            "switch_project": has_project,
        }
        return applies.get(action, super().can(action))

    # Looking

    def action_earlier(self) -> None:
        self._turn_to(WHEN[WHEN.index(self.when) - 1])

    def action_later(self) -> None:
        self._turn_to(WHEN[WHEN.index(self.when) + 1])

    def on_chart_clicked(self, message: Chart.Clicked) -> None:
        self._turn_to(message.when)

    def _turn_to(self, when: str) -> None:
        self.when = self.chart.chosen = when
        self.chart.refresh()
        self.list.show([])
        self.muster.live.reload()

    def action_switch_project(self) -> None:
        def switch(project_id: str) -> None:
            self.project_id, self.chart.columns = project_id, {}
            self.muster.workspace.notes.put(NOTE, project_id)
            self._turn_to(self.when)

        with self.muster.workspace.reading() as tx:
            projects = choices.projects(tx)
        self.muster.open_dialog(Picker("Project", projects, switch, current=self.project_id))

    async def action_issue(self) -> None:
        if row := self.list.current:
            await self.muster.open_issue(row.key)

    # Planning

    def action_plan_current(self) -> None:
        self._plan(self.selected_issues(), "current")

    def action_plan_next(self) -> None:
        self._plan(self.selected_issues(), "next")

    def action_unplan(self) -> None:
        self._plan(self.selected_issues(), None)

    def action_add(self) -> None:
        def search(typed: str) -> list[Choice]:
            with self.muster.workspace.reading() as tx:
                found = [choice.value for choice in choices.issues_like(tx, typed)]
                ids = found if typed.strip() else members.unplanned(tx, self.project_id)
                return [choices.issue_choice(i) for i in tx.find_many(Issue, ids) if fits(tx, i)]

        def fits(tx: Tx, issue: Issue) -> bool:
            cycle = cycle_rules.find(tx, self.when, tx.get(Project, self.project_id))
            is_in_already = cycle is not None and issue.cycle_id == cycle.id
            return (
                issue.is_open and issue.project_id in (None, self.project_id) and not is_in_already
            )

        def add(issue_id: str) -> None:
            self._plan([issue_id], self.when)
            self.list.select(issue_id)

        title, advice = f"Add to the {self.when} cycle", "An issue's key, or words of its title"
        self.muster.open_dialog(Picker(title, search, add, placeholder=advice))

    def _plan(self, ids: Sequence[str], when: str | None) -> None:
        with self.muster.workspace.reading() as tx:
            issues = tx.find_many(Issue, ids)
        if closed := [issue for issue in issues if not issue.is_open]:
            raise Refusal(f"{named(closed)} closed already, and only open work is planned")
        calls = [
            ("save_issue", {"id": issue.id, "cycle": when} | self._joining(issue))
            for issue in issues
        ]
        with moving_on(self.list):
            self.muster.edit(f"{named(issues)}: cycle → {when or 'none'}", *calls)

    def _joining(self, issue: Issue) -> dict[str, str | None]:
        return {} if issue.project_id else {"project": self.project_id}


def _issue_rows(tx: Tx, ids: list[str]) -> list[Row]:
    return issue_rows(tx, tx.find_many(Issue, ids))


def _likeliest_project(tx: Tx) -> Project | None:
    planned = "EXISTS (SELECT 1 FROM cycles WHERE cycles.home = projects.id)"
    return tx.first(Project, f"1 = 1 ORDER BY {planned} DESC, name")
