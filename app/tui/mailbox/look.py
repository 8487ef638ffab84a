"""The mailbox's order, and how an ask looks in it."""

from rich.text import Text

from app.tui.issues.look import usual_key_width
from app.tui.text import ago, columns, fit, one_line, who
from app.tui.widgets.keyed_rows import drawing, grouped
from app.tui.widgets.rows import Row
from store.model.records import Issue
from store.model.shape import encode
from store.model.workflow import Ask, AskPurpose
from store.tools.context import Tx

_KINDS = {
    "gate": ("■ gate", "danger"),
    "decision": ("? decide", "warning"),
    "verify": ("◕ verify", "review"),
}


def kind_of(ask: Ask, *, in_full: bool = False) -> Text:
    words, tone = _KINDS[ask.purpose]
    gate = f": {ask.gate}".replace("_", " ") if in_full and ask.gate else ""
    return Text.assemble((words + gate, tone))


def outline(tx: Tx, purposes: dict[str, AskPurpose] | None = None) -> list[str | Row]:
    """Asks that hold an agent up come first. Within each group the oldest does.

    An ask's purpose never changes. `purposes` holds those read already, and gains the rest.
    """
    known = {} if purposes is None else purposes
    pending = "SELECT id FROM asks WHERE status = 'pending' ORDER BY created_at, id"
    ids = [ask_id for (ask_id,) in tx.db.execute(pending)]
    unread = """SELECT asks.id, json_extract(data, '$.purpose')
        FROM json_each(?) AS unread CROSS JOIN asks ON asks.id = unread.value"""
    known.update(tx.db.execute(unread, (encode([each for each in ids if each not in known]),)))
    return [
        *grouped("Agents are waiting", [each for each in ids if known[each] != "verify"]),
        *grouped("Ready for your check", [each for each in ids if known[each] == "verify"]),
    ]


def ask_rows(tx: Tx, ids: list[str]) -> list[Row]:
    asks, room = tx.find_many(Ask, ids), usual_key_width(tx)
    titles = {i.id: i.title for i in tx.find_many(Issue, [ask.issue_id for ask in asks])}

    rows = []
    for ask in asks:
        title, age = titles.get(ask.issue_id, ask.prompt), ago(ask.created_at, tx.now)
        rows.append(Row(ask.id, drawing(_draw, ask, title, age, room), ask))
    return rows


def _draw(ask: Ask, title: str, age: str, room: int, width: int) -> Text:
    key = f" {one_line(ask.identifier):{room}} ", "muted"
    right = Text.assemble(fit(who(ask.actor), 6) if width >= 72 else "", (f"{age:>5}", "faint"))
    return columns(width, Text.assemble(fit(kind_of(ask), 8), key, one_line(title)), right)
