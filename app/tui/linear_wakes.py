"""The settings that decide which of Linear's activity wakes a lead, as a menu."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from app.tui.dialogs.picker import Checklist, Choice, Picker
from app.tui.dialogs.prompts import Prompt
from app.tui.online import ask_store
from store.model.shape import Json
from store.providers.linear.activity import Kind
lazy from app.tui.app import MusterApp

_LISTS = {
    "actors": ("Who wakes a lead", "owner, human or users' UUIDs, with commas"),
    "ownerEmails": ("The owner's addresses", "Addresses, with commas"),
    "ownerIds": ("The owner's user ids", "UUIDs, with commas"),
}
_CHAT = "A chat's name, or empty for the default"


class LinearWakes:
    def __init__(self, app: MusterApp) -> None:
        self.app = app

    def open(self, **change: Any) -> None:
        """Make the change, if any, and show the settings as the store then has them."""
        ask_store(self.app, "linear_wake", change, self._show)

    def _set(self, name: str, value: object) -> None:
        self.open(action="set", **{name: value})

    def _show(self, now: Json) -> None:
        def row(label: str, note: str, act: Any, *arguments: Any) -> Choice:
            return Choice(label, partial(act, *arguments), note or "none")

        state = "on" if now["following"] else "off"
        rows = [
            row("Follow Linear", state, self._set, "following", not now["following"]),
            row("What wakes a lead", ", ".join(now["types"]), self._choose_types, now["types"]),
            *(row(_LISTS[n][0], ", ".join(now[n]), self._edit_list, n, now[n]) for n in _LISTS),
            row("Default chat", now["defaultChat"], self._edit_chat, now["defaultChat"]),
            *(
                row(
                    f"Route {name}",
                    each["chat"],
                    self._route,
                    each["projectId"],
                    name,
                    each["chat"],
                )
                for each in now["routes"]
                for name in [each["project"] or each["projectId"]]
            ),
            row("Route a project to a chat…", " ", self._add_route),
        ]
        warning = "\n".join(now["warnings"])
        self.app.open_dialog(Picker("Linear wakes", rows, lambda act: act(), remark=warning))

    def _choose_types(self, held: list[str]) -> None:
        def apply(changes: dict[str, bool]) -> None:
            self._set("types", [kind for kind in get_args(Kind) if changes.get(kind, kind in held)])

        kinds = [Choice(kind.replace("_", " "), kind) for kind in get_args(Kind)]
        ticked = dict.fromkeys(held, True)
        self.app.open_dialog(Checklist("What wakes a lead", kinds, apply, ticked=ticked))

    def _ask(self, title: str, note: str, value: str, change: Callable[[str], Json]) -> None:
        """If the store refuses the change, the prompt comes back with what was typed."""

        def save(typed: str) -> None:
            again = partial(self._ask, title, note, typed, change)
            ask_store(self.app, "linear_wake", change(typed), self._show, again)

        self.app.open_dialog(Prompt(title, save, value=value, note=note))

    def _edit_list(self, name: str, held: list[str]) -> None:
        def change(typed: str) -> Json:
            return {"action": "set", name: typed.replace(",", " ").replace(";", " ").split()}

        self._ask(*_LISTS[name], ", ".join(held), change)

    def _edit_chat(self, held: str) -> None:
        note = "The chat for activity outside any project"
        self._ask("Default chat", note, held, lambda chat: {"action": "set", "defaultChat": chat})

    def _add_route(self, typed: str = "") -> None:
        """A refusal is likelier to be about the project than the chat, so it comes back here."""

        def route(project: str, chat: str) -> None:
            change = _routing(project, chat)
            again = partial(self._add_route, project)
            ask_store(self.app, "linear_wake", change, self._show, again)

        def name_chat(project: str) -> None:
            self.app.open_dialog(Prompt(f"Route {project} to", partial(route, project), note=_CHAT))

        note = "Its name or UUID in Linear"
        asking = Prompt("Route which project?", name_chat, value=typed, note=note, verb="next")
        self.app.open_dialog(asking)

    def _route(self, project_id: str, name: str, held: str) -> None:
        self._ask(f"Route {name} to", _CHAT, held, partial(_routing, project_id))


def _routing(project: str, chat: str) -> Json:
    return {"action": "route", "project": project, "chat": chat or None}
