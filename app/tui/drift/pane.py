"""Stale leases, runs on closed issues and idle issues. One key mends any of them."""

from collections.abc import Iterator
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text

from app.tui.actions import READING, Action, Actions
from app.tui.drift.cases import KINDS, Case, case_rows, key_of
from app.tui.issues.writing import named
from app.tui.online import StoreCall, call_store, controlling, releasing
from app.tui.pane import SplitPane
from app.tui.widgets.keyed_rows import grouped, moving_on, show_keyed
from app.tui.widgets.rows import Row
from app.tui.widgets.vacancy import vacancy
from store.model.records import Issue
from store.model.shape import Json
from store.tools.context import Tx
from store.tools.drift import ListDrift

DRIFT = Actions(
    "drift",
    "Drift",
    Action("fix", "f", "Fix it: release the lease, stop the run or cancel the issue", footer="fix"),
    Action("keep", "w", "Keep an idle issue: say that it is still wanted", footer="still wanted"),
    Action("issue", "i", "Go to the issue", footer="issue"),
)

STILL_WANTED = "Still wanted."


class DriftPane(SplitPane):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (DRIFT, READING)

    def __init__(self) -> None:
        super().__init__(markable=True)
        self._drift: Json = {}
        """After the first time, it is looked for off the interface's thread."""

    def fill(self, tx: Tx) -> None:
        self._drift = self._drift or ListDrift().run(tx)
        self._fill_list(tx)
        self.muster.live.compute("drift", ListDrift().run, self._show_drift)

    def _show_drift(self, drift: Json) -> None:
        if drift != self._drift:
            self._drift = drift
            with self.muster.workspace.reading() as tx:
                self._fill_list(tx)
                self.show_detail(tx)
            self.muster.show_keys()

    def _fill_list(self, tx: Tx) -> None:
        drift, fix = self._drift, self.muster.keymap.hint(DRIFT, "fix")
        outline: list[str | Row] = []
        for kind, (title, effect) in KINDS.items():
            keys = [key_of(kind, found) for found in drift[kind]]
            size = f"the oldest {len(keys)}" if kind in drift.get("truncated", ()) else len(keys)
            outline += grouped(title.format(**drift), keys, f"{size} · {fix} {effect}")
        show_keyed(self.list, outline, case_rows)
        self.list.empty = vacancy(
            "Nothing has drifted",
            "No lease has run out, no run outlives its issue,\n"
            f"and nothing open has been idle for {drift['idleDays']} days.",
        )

    def describe(self, tx: Tx, row: Row) -> Iterator[RenderableType]:
        case: Case = row.value
        yield from (Text(f"△ {case.explanation}", "warning"), Text())
        yield from self.issue_page(tx, tx.get(Issue, case.issue.id) or case.issue)

    def selected_issues(self) -> list[str]:
        return list(dict.fromkeys(row.value.issue.id for row in self.list.chosen))

    def can(self, action: str) -> bool:
        if action == "keep":
            return any(row.value.kind == "idleIssues" for row in self.list.chosen)
        if action in ("fix", "issue"):
            return self.list.current is not None
        return super().can(action)

    def _chosen(self) -> tuple[list[Case], list[Issue]]:
        """The leases and runs, and the idle issues, as they stand now."""
        with self.muster.workspace.reading() as tx:
            cases = [row.value for row in case_rows(tx, [row.key for row in self.list.chosen])]
        idle = [case.issue for case in cases if case.kind == "idleIssues"]
        return [case for case in cases if case.kind != "idleIssues"], idle

    def action_fix(self) -> None:
        live, idle = self._chosen()
        with moving_on(self.list):
            if live:
                said = f"{named([case.issue for case in live])}: fixed"
                if running := [case.issue for case in live if case.is_still_run]:
                    said = f"{named(running)}: released, but still has a run; see Ready"
                call_store(self.muster, said, [_fix_for(case) for case in live])
            if idle:
                edits = [("save_issue", {"id": issue.id, "state": "canceled"}) for issue in idle]
                self.muster.edit(f"{named(idle)}: canceled", *edits)

    def action_keep(self) -> None:
        _, idle = self._chosen()
        if notes := [("save_comment", {"issueId": i.id, "body": STILL_WANTED}) for i in idle]:
            with moving_on(self.list):
                self.muster.edit(f"{named(idle)}: still wanted", *notes)

    async def action_issue(self) -> None:
        if row := self.list.current:
            await self.muster.open_issue(row.value.issue.id)


def _fix_for(case: Case) -> StoreCall:
    return controlling(case.run_id, "stop") if case.run_id else releasing(case.issue.id)
