"""The table of actions: the one source of the keys, the footer, the help and the palette.

Anything on screen may own a part of the table. It names that part in `ACTIONS`, has a method
`action_NAME` for each row, and may have `can(name)` to withdraw those that do not apply just now.
"""

from typing import NamedTuple


class Action(NamedTuple):
    name: str
    keys: str
    """Separated by spaces: characters (`j`, `G`, `/`) or Textual's names (`down`, `ctrl+d`)."""
    title: str
    footer: str = ""
    """A word or two, if it has a place in the footer."""


class Actions:
    """One part of the table. A user's key settings call its rows `group.name`."""

    def __init__(self, group: str, title: str, *rows: Action, in_palette: bool = True) -> None:
        self.group = group
        self.title = title
        self.rows = rows
        self.in_palette = in_palette


GLOBAL = Actions(
    "app",
    "Everywhere",
    Action("palette", ": ctrl+p ctrl+k", "Run a command, or jump to an issue", footer="commands"),
    Action("help", "? f1", "Show the keys"),
    Action("undo", "u", "Undo the last edit"),
    Action("toggle_offline", "O", "Go offline, or back online"),
    Action("toggle_theme", "T", "Switch between light and dark"),
    Action("issues", "1", "Go to Issues"),
    Action("mailbox", "2", "Go to Mailbox"),
    Action("ready", "3", "Go to Ready"),
    Action("cycles", "4", "Go to Cycles"),
    Action("drift", "5", "Go to Drift"),
    Action("releases", "6", "Go to Releases"),
    Action("outbox", "7", "Go to Outbox"),
    Action("linear_wakes", "", "Set which Linear activity wakes a lead"),
    Action("next_panel", "tab", "Focus the next panel"),
    Action("previous_panel", "shift+tab", "Focus the previous panel"),
    Action("quit", "q ctrl+c", "Quit"),
)

MOVING = Actions(
    "move",
    "Moving",
    Action("down", "j down", "Down"),
    Action("up", "k up", "Up"),
    Action("next_page", "ctrl+d pagedown", "Down a page"),
    Action("previous_page", "ctrl+u pageup", "Up a page"),
    Action("first", "g home", "To the top"),
    Action("last", "G end", "To the bottom"),
    in_palette=False,
)

MARKING = Actions(
    "mark",
    "Marking",
    Action("mark", "space", "Mark this row, to edit several together"),
    Action("mark_range", "V", "Mark from the last mark to here"),
    Action("mark_all", "ctrl+a", "Mark every row"),
    Action("clear_marks", "escape", "Clear the marks", footer="unmark"),
)

READING = Actions(
    "detail",
    "List and detail",
    Action("read", "enter l right", "Read the detail", footer="read"),
    Action("back", "escape h left", "Back to the list", footer="back"),
    Action("next_row", "J", "Next row, from the detail"),
    Action("previous_row", "K", "Previous row, from the detail"),
    in_palette=False,
)

DIALOG = Actions(
    "dialog",
    "Dialogs",
    Action("accept", "enter", "Accept"),
    Action("save", "ctrl+s", "Save the text"),
    Action("down", "down ctrl+n", "Next choice"),
    Action("up", "up ctrl+p", "Previous choice"),
    Action("tick", "tab", "Tick this choice, and pick more"),
    Action("next_field", "tab shift+tab", "Next field"),
    Action("editor", "ctrl+o", "Write in $EDITOR"),
    Action("discard", "ctrl+r", "Discard the draft"),
    Action("cancel", "escape ctrl+c q", "Close, keeping any draft"),
)
