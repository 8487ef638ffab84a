"""Queued edits in plain words, for `muster outbox` and the Outbox screen alike."""

import re
from typing import Any

from app.cli.printing import who
from store.model.ids import UUID_PATTERN, is_uuid
from store.model.records import (
    PRIORITY_LABELS,
    Issue,
    IssueStatus,
    Label,
    Milestone,
    Project,
    ProjectStatus,
    Team,
    User,
)
from store.model.shape import Json
from store.model.workflow import Ask, Cycle
from store.tools.context import Tx
from syncclient.entry import Entry

_BOOKKEEPING = ("id", "newId", "ifUnchanged", "ifUpdatedAt", "ifBundle")
_PHRASES = {
    "addLabels": "add label {}",
    "removeLabels": "remove label {}",
    "blocks": "block {}",
    "blockedBy": "wait for {}",
    "relatedTo": "relate to {}",
    "removeBlocks": "stop blocking {}",
    "removeBlockedBy": "stop waiting for {}",
    "removeRelatedTo": "unrelate from {}",
    "description": "edit the description",
    "patch": "edit the description",
    "links": "add links",
}
_FIELD_NAMES = {
    "state": "status",
    "parentId": "parent",
    "dueDate": "due date",
    "duplicateOf": "duplicate of",
    "startDate": "start date",
    "targetDate": "target date",
}
_NAMED: tuple[Any, ...] = (IssueStatus, Label, Project, ProjectStatus, Team, User, Milestone, Cycle)
_UUID = re.compile(UUID_PATTERN.strip("^$"))
_MOST_QUOTED = 80


def summary(tx: Tx, entry: Entry) -> str:
    """What the edit does, such as `Set priority to Urgent, add label api`."""
    arguments = entry.arguments
    if entry.tool in ("input_answer", "input_cancel"):
        return _answer(tx, entry)
    if entry.tool == "delete_comment":
        return "Delete a comment"
    if entry.tool.endswith("_comment"):
        return f"{'Edit a comment' if 'id' in arguments else 'Comment'}: {arguments['body']}"
    if "id" not in arguments:
        kind = entry.tool.rpartition("_")[2]
        return f"Create {kind}: {arguments.get('title') or arguments.get('name')}"
    changes = [
        _PHRASES.get(name, f"set {field_name(name)} to {{}}").format(value(tx, name, new))
        for name, new in arguments.items()
        if name not in _BOOKKEEPING and new != []
    ]
    text = ", ".join(changes) or "no change"
    return text[0].upper() + text[1:]


def why(tx: Tx, entry: Entry) -> str:
    """Why it was refused or is held. The store's own message is worded for a program."""
    if entry.conflicts:
        return "; ".join(_conflict(tx, each) for each in entry.conflicts)
    return _UUID.sub(lambda found: _name(tx, found[0]), entry.message or "")


def _conflict(tx: Tx, conflict: Json) -> str:
    field, theirs = conflict["field"], their_value(tx, conflict)
    return f"the {field_name(field)} is now {theirs}{set_by(conflict, ', set by ')}"


def their_value(tx: Tx, conflict: Json) -> str:
    """On one short line."""
    text = " ".join(value(tx, conflict["field"], conflict["current"]).split()) or "empty"
    return text if len(text) <= _MOST_QUOTED else f"{text[: _MOST_QUOTED - 1]}…"


def set_by(conflict: Json, lead: str) -> str:
    """`lead` and whoever made the other change, or nothing if that is not known."""
    return lead + who(conflict["setBy"]) if conflict["setBy"] else ""


def field_name(argument: str) -> str:
    return _FIELD_NAMES.get(argument, argument)


def value(tx: Tx, argument: str, raw: Any) -> str:
    """An argument's value, with names in place of UUIDs."""
    if isinstance(raw, list):
        return ", ".join(value(tx, argument, each) for each in raw)
    if raw is None:
        return "none"
    if argument == "priority":
        return PRIORITY_LABELS[raw]
    return _name(tx, raw) if isinstance(raw, str) and is_uuid(raw) else str(raw)


def _name(tx: Tx, record_id: str) -> str:
    if issue := tx.get(Issue, record_id):
        return issue.identifier
    return next((found.name for kind in _NAMED if (found := tx.get(kind, record_id))), record_id)


def _answer(tx: Tx, entry: Entry) -> str:
    if (answer := entry.arguments.get("answer")) is None:
        return "Dismiss an ask"
    ask = tx.get(Ask, entry.record_id)
    labels = {option.option_id: option.label for option in ask.options} if ask else {}
    chosen = answer.get("optionId")
    return f"Answer: {answer.get('text') or labels.get(chosen, chosen)}"
