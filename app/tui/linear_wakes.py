"""The settings that decide which of Linear's activity wakes a lead, as a menu."""

from functools import partial
from typing import TYPE_CHECKING, Any, get_args

from app.tui.dialogs.picker import Checklist, Choice, Picker
from app.tui.dialogs.prompts import Prompt
from app.tui.online import ask_store
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers.linear.activity import Kind

if TYPE_CHECKING:
    from app.tui.app import MusterApp

_LISTS = {
    "actors": ("Who wakes a lead", "owner, human or users' UUIDs, with commas"),
    "ownerEmails": ("The owner's addresses", "Addresses, with commas"),
    "ownerIds": ("The owner's user ids", "UUIDs, with commas"),
}


class LinearWakes:
    def __init__(self, app: "MusterApp") -> None:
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
                    f"Route {route['project'] or route['projectId']}",
                    route["chat"],
                    self._route,
                    route["projectId"],
                    route["chat"],
                )
                for route in now["routes"]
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

    def _edit_list(self, name: str, held: list[str]) -> None:
        def save(typed: str) -> None:
            self._set(name, typed.replace(",", " ").replace(";", " ").split())

        title, example = _LISTS[name]
        self.app.open_dialog(Prompt(title, save, value=", ".join(held), placeholder=example))

    def _edit_chat(self, held: str) -> None:
        self.app.open_dialog(Prompt("Default chat", partial(self._set, "defaultChat"), value=held))

    def _add_route(self) -> None:
        def name_chat(project_id: str) -> None:
            if not project_id:
                raise Refusal("`muster linear projects` gives each project's UUID")
            self._route(project_id, "")

        self.app.open_dialog(Prompt("Route which project?", name_chat, placeholder="Its UUID"))

    def _route(self, project_id: str, held: str) -> None:
        def save(chat: str) -> None:
            self.open(action="route", project=project_id, chat=chat or None)

        example = "A chat's name, or empty for the default"
        self.app.open_dialog(Prompt("Route to", save, value=held, placeholder=example))
