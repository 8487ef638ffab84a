"""What an empty list says: why it is empty, and what to do next."""

from rich.text import Text

from app.tui.actions import GLOBAL
from app.tui.issues.actions import BROWSING, EDITING
from app.tui.issues.view import OPEN, View
from app.tui.keymap import Keymap
from app.tui.text import one_line
from app.tui.widgets.vacancy import vacancy
from store.tools import filters
from store.tools.context import Tx


def why_empty(tx: Tx, view: View, keymap: Keymap) -> Text:
    new = keymap.hint(EDITING, "new")
    if not tx.head.store_id:
        return Text("Fetching the issues…", "muted")
    if not tx.db.value("SELECT 1 FROM issues LIMIT 1"):
        return vacancy(
            "No issues yet",
            "",
            (new, "write the first one"),
            ("muster import FILE", "bring them from another tracker"),
            ("muster setup", "connect your coding agents"),
            ("muster demo", "look around a busy project"),
            (keymap.hint(GLOBAL, "help"), "see every key"),
        )
    elsewhere = (
        (keymap.hint(BROWSING, "views"), "open another view"),
        (keymap.hint(BROWSING, "switch_project"), "switch project"),
    )
    if view.filter == OPEN:
        return vacancy("Nothing is open here", "", (new, "write an issue"), *elsewhere)
    problem = Text(one_line(filters.problem(tx, view.filter) or ""), "warning")
    clear = (keymap.hint(BROWSING, "reset"), "clear the filter")
    return vacancy("No issue matches", problem, clear, *elsewhere)
