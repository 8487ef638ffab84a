"""Every key that applies to the screen, as it is bound now."""

from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from app.tui.actions import DIALOG, GLOBAL, MARKING, MOVING, READING, Actions
from app.tui.dialogs.prompts import Reader
from app.tui.issues.look import legend
from app.tui.keymap import Keymap


class Help(Reader):
    def __init__(self, keymap: Keymap, owners: Iterable[object]) -> None:
        parts = [part for owner in owners for part in getattr(owner, "ACTIONS", ())]
        usual = [part for part in (GLOBAL, MARKING, READING, MOVING) if part in parts]
        particular = [part for part in dict.fromkeys(parts) if part not in usual]
        super().__init__("Keys", _sections(keymap, [*particular, *usual, DIALOG]))


def _sections(keymap: Keymap, parts: list[Actions]) -> Iterator[RenderableType]:
    for part in parts:
        table = Table.grid(padding=(0, 1), expand=True)
        table.add_column(style="key", width=13, no_wrap=True)
        table.add_column(ratio=1)
        table.add_column(style="faint", justify="right", width=23)
        for action in part.rows:
            keys = " ".join(keymap.shown(part, action))
            table.add_row(Text(keys), Text(action.title), Text(f"{part.group}.{action.name}"))
        yield from (Text(part.title, "title"), table, Text())
    yield from (Text("Signs", "title"), *legend(), Text())
    yield Text("To change a key, put its name in keys.toml in Muster's folder:", "muted")
    yield Text('issue.comment = "C ctrl+n"', "muted")
