"""The versions that have shipped, beside the items of the one under the cursor."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar, cast

from rich.console import RenderableType
from rich.text import Text

from app.tui.actions import READING, Action, Actions
from app.tui.pane import DETAIL_DELAY, SplitPane
from app.tui.releases import look
from app.tui.twin_pane import TwinPane
from app.tui.widgets.keyed_rows import show_keyed
from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row
from app.tui.widgets.vacancy import vacancy
from store.model.records import Issue
from store.model.refusals import Refusal
from store.model.workflow import Release
from store.tools import mailbox
from store.tools.context import Tx

RELEASES = Actions(
    "releases",
    "Releases",
    Action("check", "v", "Check it in the Mailbox, with its evidence", footer="check"),
    Action("items", "enter l right", "Go to the version's items", footer="items"),
    Action("versions", "escape h left", "Back to the versions", footer="versions"),
    Action("commits", "C", "Read the version's commits"),
    Action("issue", "i", "Go to the issue", footer="issue"),
)


class ReleasesPane(TwinPane):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (RELEASES, READING)

    def __init__(self) -> None:
        super().__init__(RowList())
        self.versions, self.items = self.first, self.second
        self.items.empty = Text("Its commits name no issue.", "muted")
        self.versions.empty = vacancy(
            "No releases yet",
            "Versions come from a repository's tags,\nand their items from its commits.",
            ("muster releases sync", "run it in the repository"),
        )
        self._itemised: str | None = None
        self._waiting: list[str] = []
        self._standings: dict[str, Text] = {}
        """Each takes a look at every item of a version, so they are renewed off this thread."""

    def fill(self, tx: Tx) -> None:
        """An edit shows in the items, so versions that are listed already can follow later."""
        if self.versions.current is None:
            self._renew_versions()
        else:
            self._fill_items(tx)
            self.muster.schedule.soon(DETAIL_DELAY, self._renew_versions, name="versions")

    def _renew_versions(self) -> None:
        before = self.versions.current
        with self.muster.workspace.reading() as tx:
            self._fill_versions(tx)
            after = self.versions.current
            if (before and before.value) != (after and after.value):
                self._fill_items(tx)
                self.show_detail_soon()
                self.muster.show_keys()
        near = [row.value for row in self.versions.window.rows]
        renew = partial(look.standings_of, releases=near)
        self.muster.live.compute("standings", renew, self._show_standings)

    def _fill_versions(self, tx: Tx) -> None:
        ids = look.release_ids(tx)
        show_keyed(self.versions, ids, partial(look.release_rows, self._standings))
        self.versions.entitle("Versions", f"{len(ids):,}" if ids else "")
        self.set_class(not ids, "unreleased")

    def _show_standings(self, standings: dict[str, Text]) -> None:
        if standings != self._standings:
            self._standings = standings
            with self.muster.workspace.reading() as tx:
                self._fill_versions(tx)

    def _fill_items(self, tx: Tx) -> None:
        if (row := self.versions.current) is None:
            self.items.show([])
            return
        items = look.items_of(tx, row.value)
        is_another = row.key != self._itemised
        show_keyed(self.items, look.item_outline(items), look.item_rows, from_top=is_another)
        self.items.entitle(row.value.version)
        self._itemised, self._waiting = row.key, items.waiting

    @property
    def _items_lag(self) -> bool:
        """Like the detail, they follow the cursor after a pause."""
        return bool(self.versions.current and self.versions.current.key != self._itemised)

    def _catch_up(self) -> None:
        if self._items_lag:
            with self.muster.workspace.reading() as tx:
                self._fill_items(tx)
            self.muster.show_keys()

    def show_detail(self, tx: Tx) -> None:
        self._catch_up()
        super().show_detail(tx)

    def turn_to(self, rows: RowList) -> None:
        self._catch_up()
        super().turn_to(rows)

    def describe(self, tx: Tx, row: Row) -> Iterable[RenderableType]:
        if issue := tx.get(Issue, row.key):
            return self.issue_page(tx, issue)
        self.detail.entitle()
        if isinstance(row.value, Release):
            return look.release_page(tx, row.value)
        return [Text("A commit names this key, but it is not an issue held here.", "muted")]

    def selected_issues(self) -> list[str]:
        row = self.list.current
        return [row.key] if row and isinstance(row.value, Issue) else []

    def _to_check(self) -> list[str]:
        """The item under the cursor if it waits, or from the versions all that do."""
        if self.list is not self.items:
            return self._waiting
        return [issue_id for issue_id in self.selected_issues() if issue_id in self._waiting]

    def can(self, action: str) -> bool:
        allowed = super().can(action)
        in_lists, in_items = not self.has_class("reading"), self.list is self.items
        applies = {
            "check": self._items_lag or self._to_check(),
            "items": in_lists and not in_items and self.versions.current,
            "versions": in_lists and in_items,
            "commits": self.versions.current,
            "issue": self.selected_issues(),
        }
        return bool(applies.get(action, allowed))

    def action_items(self) -> None:
        self.turn_to(self.items)

    def action_versions(self) -> None:
        self.turn_to(self.versions)

    def action_commits(self) -> None:
        self.turn_to(self.versions)
        self.action_read()

    async def action_issue(self) -> None:
        await self.muster.open_issue(self.selected_issues()[0])

    async def action_check(self) -> None:
        self._catch_up()
        with self.muster.workspace.reading() as tx:
            if not (issues := tx.find_many(Issue, self._to_check())):
                raise Refusal("nothing in this version waits for your check")
            ask = next(filter(None, (mailbox.pending_check(tx, each) for each in issues)), None)
        if ask is None:
            key = issues[0].identifier
            raise Refusal(f"the ask for {key} was dismissed; complete it from the issue")
        await self.muster.show_tab("mailbox")
        cast(SplitPane, self.muster.pane).list.select(ask.id)
