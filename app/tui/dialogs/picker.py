"""Choose from a list by typing a few letters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from app.tui.dialogs.dialog import Dialog
from app.tui.text import columns, fit, one_line, plain
from app.tui.widgets.inputs import LineInput
from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row

MOST_LINES = 12


class Choice(NamedTuple):
    label: str
    value: Any
    note: str = ""
    icon: Text | None = None


def matching(choices: Iterable[Choice], typed: str) -> list[Choice]:
    """Best first: the label, its start, its words' starts, anywhere, then scattered letters."""
    needle = typed.casefold().strip()

    def rank(choice: Choice) -> int | None:
        label = one_line(choice.label).casefold()
        letters = iter(label)
        tests = (
            label == needle or not needle,
            label.startswith(needle),
            all(f" {word}" in f" {label}" for word in needle.split()),
            all(word in label for word in needle.split()),
            label[:1] == needle[:1] and all(letter in letters for letter in needle),
        )
        return tests.index(True) if any(tests) else None

    ranked = [(place, choice) for choice in choices if (place := rank(choice)) is not None]
    return [choice for _, choice in sorted(ranked, key=lambda pair: pair[0])]


class Picker(Dialog):
    """`choices` is a list to match against, or a function of what has been typed."""

    AUTO_FOCUS = "LineInput"

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice] | Callable[[str], list[Choice]],
        then: Callable[[Any], object],
        *,
        current: Any = None,
        placeholder: str = "Type to narrow",
        remark: str = "",
    ) -> None:
        super().__init__(title)
        self.remark = remark
        self.choices = choices
        self.then = then
        self.current = current
        self.input = LineInput(placeholder=placeholder)
        self.list = RowList()
        self.list.can_focus = False
        self.list.empty = Text("Nothing matches", "muted")
        self._listed_for: str | None = None

    def body(self) -> ComposeResult:
        yield self.input
        yield self.list
        if self.remark:
            yield Static(Text(plain(self.remark)), id="remark")

    def hints(self) -> dict[str, str]:
        return {"accept": "choose", "cancel": "close"}

    def on_mount(self) -> None:
        size = len(self.found("")) + 3 * callable(self.choices)
        self.list.styles.height = max(1, min(size, MOST_LINES, self.app.size.height - 10))
        self.narrow()
        for row in self.list.window.source.after(None, 1000):
            if row.value.value == self.current:
                self.list.select(row.key)

    def narrow(self) -> None:
        typed = self.input.value
        if typed != self._listed_for:
            self._listed_for = typed
            found = self.found(typed)
            room = max((icon.cell_len for each in found if (icon := self.icon(each))), default=0)
            rows = (self._row(number, choice, room) for number, choice in enumerate(found))
            self.list.show(rows, from_top=True)

    def found(self, typed: str) -> list[Choice]:
        return self.choices(typed) if callable(self.choices) else matching(self.choices, typed)

    def icon(self, choice: Choice) -> Text | None:
        return choice.icon

    def _row(self, number: int, choice: Choice, room: int) -> Row:
        """`room` is that of the widest icon, so that the labels after icons line up."""

        def draw(width: int) -> Text:
            icon = self.icon(choice)
            label = Text.assemble(fit(icon, room + 1) if icon else "", one_line(choice.label))
            note = Text(one_line(choice.note), "muted")
            note.truncate(max(width // 2, width - label.cell_len - 2), overflow="ellipsis")
            return columns(width, label, note)

        return Row(str(number), draw, choice)

    def on_input_changed(self) -> None:
        self.narrow()

    def on_row_list_chosen(self) -> None:
        self.action_accept()

    def action_down(self) -> None:
        self.narrow()
        self.list.move(1)

    def action_up(self) -> None:
        self.narrow()
        self.list.move(-1)

    def action_accept(self) -> None:
        self.narrow()
        if row := self.list.current:
            self.finish(lambda: self.then(row.value.value))


class Checklist(Picker):
    """Tick and untick several. `then` gets only the changes, as value → ticked."""

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice] | Callable[[str], list[Choice]],
        then: Callable[[dict[Any, bool]], object],
        *,
        ticked: Mapping[Any, bool | None],
        placeholder: str = "Type to narrow",
    ) -> None:
        """In `ticked`, None means that only some of the things being edited have it."""
        super().__init__(title, choices, then, placeholder=placeholder)
        self.ticked = dict(ticked)
        self.changes: dict[Any, bool] = {}
        self._toggled: dict[Any, Choice] = {}

    def hints(self) -> dict[str, str]:
        accept = "apply" if self.changes else "toggle and apply"
        return {"accept": accept, "tick": "toggle and pick more", "cancel": "close"}

    def found(self, typed: str) -> list[Choice]:
        """What a search turned up stays in view once it is ticked."""
        found = super().found(typed)
        listed = {choice.value for choice in found}
        return found if typed else [c for v, c in self._toggled.items() if v not in listed] + found

    def icon(self, choice: Choice) -> Text:
        state = (self.ticked | self.changes).get(choice.value, False)
        box = ("[ ]", "faint") if state is False else ("[x]" if state else "[-]", "accent")
        return Text.assemble(box, " " * bool(choice.icon), choice.icon or "")

    def action_tick(self) -> None:
        self.narrow()
        if row := self.list.current:
            value = row.value.value
            self._toggled[value] = row.value
            self.changes[value] = not (self.ticked | self.changes).get(value)
            self.input.value = ""
            self.narrow()
            self.list.repaint()
            self.show_hints()

    def on_row_list_chosen(self, message: RowList.Chosen) -> None:  # type: ignore[override]
        message.prevent_default()
        self.action_tick()

    def action_accept(self) -> None:
        """Enter alone ticks the highlighted choice too, so that one change takes one key."""
        if self.input.value or not self.changes:
            self.action_tick()
        if self.changes:
            self.finish(lambda: self.then(self.changes))
