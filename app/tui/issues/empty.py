"""What an empty list says: why it is empty, and what to do next."""

from rich.text import Text

from app.tui.actions import GLOBAL
from app.tui.issues.actions import BROWSING, EDITING
from app.tui.issues.view import OPEN, View
from app.tui.keymap import Keymap
from app.tui.text import one_line
from store.tools import filters
from store.tools.context import Tx


def why_empty(tx: Tx, view: View, keymap: Keymap) -> Text:
    new = keymap.hint(EDITING, "new")
    if not tx.head.store_id:
        return Text("Fetching the issues…", "muted")
    if not tx.db.value("SELECT 1 FROM issues LIMIT 1"):
        ways = {
            new: "write the first one",
            "muster import FILE": "bring them from another tracker",
            "muster setup": "connect your coding agents",
            "muster demo": "look around a busy project",
            keymap.hint(GLOBAL, "help"): "see every key",
        }
        return _advice("No issues yet", None, ways)
    elsewhere = {
        keymap.hint(BROWSING, "views"): "open another view",
        keymap.hint(BROWSING, "switch_project"): "switch project",
    }
    if view.filter == OPEN:
        return _advice("Nothing is open here", None, {new: "write an issue"} | elsewhere)
    clear = {keymap.hint(BROWSING, "reset"): "clear the filter"}
    return _advice("No issue matches", filters.problem(tx, view.filter), clear | elsewhere)


def _advice(title: str, problem: str | None, ways: dict[str, str]) -> Text:
    width = max(map(len, ways)) + 2
    lines = [Text.assemble((way.ljust(width), "key"), (end, "muted")) for way, end in ways.items()]
    cause = [Text(f"{one_line(problem)}\n", "warning")] if problem else []
    return Text("\n").join([Text(f"{title}\n", "title"), *cause, *lines])
