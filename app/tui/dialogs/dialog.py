"""The frame that every dialog shares: a title, a body, and its keys on the bottom edge."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from app.tui.actions import DIALOG, Actions
from app.tui.text import one_line
from app.tui.widgets.painted import InMuster, Line
from store.model.refusals import Refusal


class Dialog(ModalScreen[None], InMuster):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (DIALOG,)

    def __init__(self, title: str) -> None:
        super().__init__()
        self.heading = one_line(title)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def hints(self) -> dict[str, str]:
        """Action → its word on the bottom edge."""
        return {"cancel": "close"}

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = Text(self.heading)
            yield from self.body()
            yield Line(id="hints")

    def on_mount(self) -> None:
        self.show_hints()

    def show_hints(self) -> None:
        hint = self.muster.keymap.hint
        hints = [
            Text.assemble((hint(DIALOG, name), "key"), (f" {word}", "muted"))
            for name, word in self.hints().items()
        ]
        self.query_one("#hints", Line).show(Text("  ").join(hints))

    def finish(self, act: Callable[[], object]) -> None:
        """Act, and close. After a refusal the dialog stays open, so nothing typed is lost."""
        try:
            act()
        except Refusal as refusal:
            self.muster.warn(refusal)
        else:
            self.action_cancel()

    def action_cancel(self) -> None:
        self.muster.close_dialog(self)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_cancel()
