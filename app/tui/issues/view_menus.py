"""The actions that change which issues are shown, and the views that the owner has saved."""

from typing import Any, ClassVar

import msgspec

from app.tui.actions import Actions
from app.tui.dialogs.picker import Choice, Picker
from app.tui.dialogs.prompts import Prompt
from app.tui.issues import choices
from app.tui.issues.actions import BROWSING
from app.tui.issues.view import BUILT_IN, GROUPINGS, OPEN, SORTS, View
from store.model.ledger import UNPROJECTED
from store.model.refusals import Refusal
lazy from app.tui.issues.pane import IssuesPane


class ViewMenus:
    ACTIONS: ClassVar[tuple[Actions, ...]] = (BROWSING,)

    def __init__(self, pane: IssuesPane) -> None:
        self.pane = pane

    @property
    def saved(self) -> dict[str, View]:
        return self.pane.workspace.recall("views", dict[str, View], {})

    @saved.setter
    def saved(self, views: dict[str, View]) -> None:
        self.pane.workspace.notes.put("views", views)

    def can(self, action: str) -> bool:
        return action != "reset" or self.pane.view.filter != OPEN

    def action_filter(self) -> None:
        self.pane.action_back()
        self.pane.filter_bar.input.begin()

    def action_reset(self) -> None:
        if self.pane.left_behind:
            self.pane.look(self.pane.left_behind)
        else:
            self._change(filter=OPEN)

    def action_board(self) -> None:
        self._change(board=not self.pane.view.board)

    def action_group(self) -> None:
        groupings = [Choice(each.title, name) for name, each in GROUPINGS.items()]
        self._pick("Group by", groupings, "group", board=False)

    def action_sort(self) -> None:
        self._pick("Sort by", [Choice(each.title, name) for name, each in SORTS.items()], "sort")

    def action_switch_project(self) -> None:
        with self.pane.workspace.reading() as tx:
            projects = choices.projects(tx)
        every = [Choice("All projects", None), *projects, Choice("No project", UNPROJECTED)]
        self._pick("Show the issues of", every, "project")

    def action_views(self) -> None:
        project = self.pane.view.project
        usual = {n: msgspec.structs.replace(view, project=project) for n, view in BUILT_IN.items()}
        views = [Choice(n, view, view.filter) for n, view in (*self.saved.items(), *usual.items())]
        picker = Picker(
            "Views", views, lambda view: self.pane.look(view, from_top=True), current=self.pane.view
        )
        self.pane.muster.open_dialog(picker)

    def action_save_view(self) -> None:
        def save(name: str) -> None:
            if not name:
                raise Refusal("give the view a name")
            verb = "Replaced" if name in self.saved else "Saved"
            self.saved |= {name: self.pane.view}
            self.pane.muster.say(f"{verb} the view {name}")

        self.pane.muster.open_dialog(Prompt("Save this view as", save, placeholder="A name"))

    def action_delete_view(self) -> None:
        def delete(name: str) -> None:
            self.saved = {other: view for other, view in self.saved.items() if other != name}
            self.pane.muster.say(f"Deleted the view {name}")

        if not self.saved:
            raise Refusal("you have no saved views")
        views = [Choice(name, name, view.filter) for name, view in self.saved.items()]
        self.pane.muster.open_dialog(Picker("Delete a view", views, delete))

    def _pick(self, title: str, options: list[Choice], field: str, **also: Any) -> None:
        def choose(value: Any) -> None:
            self._change(from_top=True, **{field: value}, **also)

        current = getattr(self.pane.view, field)
        self.pane.muster.open_dialog(Picker(title, options, choose, current=current))

    def _change(self, *, from_top: bool = False, **changes: Any) -> None:
        self.pane.look(msgspec.structs.replace(self.pane.view, **changes), from_top=from_top)
