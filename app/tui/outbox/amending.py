"""The dialog in which a refused edit is changed before it goes again."""

from collections.abc import Callable
from difflib import SequenceMatcher

from textual.screen import Screen

from app import outbox_words
from app.days import due_day
from app.tui.dialogs.picker import Choice, Picker
from app.tui.dialogs.prompts import Prompt
from app.tui.issues import choices
from app.tui.workspace import Workspace
from store.model import times
from store.model.refusals import Refusal
from store.model.shape import Json
from store.tools.context import Tx
from syncclient.entry import Entry
lazy from app.tui.dialogs.composer import Composer, Draft

MINE, BETWEEN, THEIRS = "<<<<<<< mine", "=======", ">>>>>>> theirs"

_LONG = ("description", "body", "answer")
_SHORT = ("title", "name", "dueDate")
_PICKED: dict[str, Callable[[Tx], list[Choice]]] = {
    "priority": lambda tx: choices.priorities(),
    "state": lambda tx: [
        each._replace(value=each.value.id)
        for each in choices.statuses(tx)
        if each.value.type != "completed"  # Completing means looking at the evidence first.
    ],
    "assignee": choices.people,
    "project": choices.projects,
}


def amendable_field(entry: Entry) -> str | None:
    """The first in conflict, or else the edit's main text or value."""
    known = (*_LONG, *_SHORT, *(_PICKED if entry.tool == "save_issue" else ()))
    fields = [conflict["field"] for conflict in entry.conflicts] or known
    is_choice = "optionId" in entry.arguments.get("answer", ())
    return next((f for f in fields if f in known and f in entry.arguments and not is_choice), None)


def amending(
    workspace: Workspace, entry: Entry, field: str, resend: Callable[[Json], object]
) -> Screen[None]:
    title, mine = f"Edit {entry.seq}: {outbox_words.field_name(field)}", entry.arguments[field]
    conflict = next((each for each in entry.conflicts if each["field"] == field), None)
    with workspace.reading() as tx:
        offered = _PICKED[field](tx) if field in _PICKED else None
        note = f"This replaces theirs: {outbox_words.their_value(tx, conflict)}" if conflict else ""

    def send(value: object) -> None:
        resend({field: value})

    def send_typed(typed: str) -> None:
        is_day = typed and field == "dueDate"
        send(due_day(typed, times.now(workspace.replica.clock)) if is_day else typed or None)

    if offered is not None:
        return Picker(title, offered, send, current=mine, remark=note)
    if field in _SHORT:
        return Prompt(title, send_typed, value=mine or "", note=note, verb="resend")

    def save(draft: Draft) -> None:
        if {MINE, THEIRS} & set(draft.body.split("\n")):
            raise Refusal(f"settle the text between `{MINE}` and `{THEIRS}`, and delete the marks")
        send({"kind": "text", "text": draft.body} if field == "answer" else draft.body)

    text = mine["text"] if field == "answer" else mine
    start = Draft(with_both(text, conflict["current"] or "") if conflict else text)
    return Composer(title, f"outbox:{entry.key}", save, start=start, verb="resend")


def with_both(mine: str, theirs: str) -> str:
    """One text, marked as git marks it wherever the two differ."""
    ours, others = mine.split("\n"), theirs.split("\n")
    lines: list[str] = []
    for kind, i, j, m, n in SequenceMatcher(None, ours, others).get_opcodes():
        lines += ours[i:j] if kind == "equal" else [MINE, *ours[i:j], BETWEEN, *others[m:n], THEIRS]
    return "\n".join(lines)
