"""A one-line input that loses nothing of what is pasted into it."""

from textual import events
from textual.widgets import Input

from app.tui.text import one_line


class LineInput(Input):
    def __init__(self, value: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(one_line(value), placeholder, select_on_focus=False, compact=True, id=id)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        # Textual would keep only the first line.
        event.text = " ".join(line for line in event.text.splitlines() if line)
