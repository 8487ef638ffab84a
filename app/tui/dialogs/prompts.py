"""A yes or no, one line of text, and a page to read."""

from collections.abc import Callable, Iterable

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from app.tui.dialogs.dialog import Dialog
from app.tui.text import plain
from app.tui.widgets.document import Document
from app.tui.widgets.inputs import LineInput


class Confirm(Dialog):
    def __init__(self, title: str, text: str, then: Callable[[], object], *, verb: str) -> None:
        super().__init__(title)
        self.text, self.then, self.verb = text, then, verb

    def body(self) -> ComposeResult:
        yield Static(Text(plain(self.text)))

    def hints(self) -> dict[str, str]:
        return {"accept": self.verb, "cancel": "cancel"}

    def action_accept(self) -> None:
        self.finish(self.then)


class Prompt(Dialog):
    AUTO_FOCUS = "LineInput"

    def __init__(
        self,
        title: str,
        then: Callable[[str], object],
        *,
        value: str = "",
        placeholder: str = "",
        note: str = "",
        verb: str = "save",
        overtype: bool = False,
    ) -> None:
        """Unlike a placeholder, the `note` shows beside a value too.

        With `overtype` the value starts selected, so that typing replaces it.
        """
        super().__init__(title)
        self.then, self.note, self.verb = then, note, verb
        self.input = LineInput(value, placeholder)
        self.input.select_on_focus = overtype

    def body(self) -> ComposeResult:
        yield self.input
        if self.note:
            yield Static(Text(plain(self.note)), id="note")

    def hints(self) -> dict[str, str]:
        return {"accept": self.verb, "cancel": "cancel"}

    def action_accept(self) -> None:
        self.finish(lambda: self.then(self.input.value.strip()))


class Reader(Dialog):
    """With `then`, Enter acts on what was read."""

    AUTO_FOCUS = "Document"

    def __init__(
        self,
        title: str,
        blocks: Iterable[RenderableType],
        then: Callable[[], object] | None = None,
        *,
        verb: str = "",
    ) -> None:
        super().__init__(title)
        self.then, self.verb = then, verb
        self.document = Document()
        self.document.show(blocks)

    def body(self) -> ComposeResult:
        yield self.document

    def hints(self) -> dict[str, str]:
        return ({"accept": self.verb} if self.then else {}) | {"down": "scroll", "cancel": "close"}

    def action_accept(self) -> None:
        self.finish(self.then or (lambda: None))
