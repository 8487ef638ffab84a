"""A one-line input that loses nothing of what is pasted into it."""

from textual import events
from textual.geometry import Size
from textual.reactive import Reactive
from textual.widgets import Input

from app.tui.text import one_line


class LineInput(Input):
    virtual_size = Reactive(Size(0, 0), layout=False)
    """Textual would lay the whole screen out again for each letter."""

    def __init__(self, value: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(one_line(value), placeholder, select_on_focus=False, compact=True, id=id)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        # Textual would keep only the first line.
        event.text = " ".join(line for line in event.text.splitlines() if line)
