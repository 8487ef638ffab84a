"""Turns an edit into one that means the same whenever it reaches the store.

Names become UUIDs, a list of labels becomes additions and removals, and each value that the edit
overwrites is recorded as the writer saw it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from store.model.ids import random_id
from store.model.records import Comment, Issue, IssueStatus, Project, ProjectStatus, Record
from store.model.refusals import Unknown
from store.model.shape import Json, as_json
from store.model.workflow import Ask
from store.tools import cycle_rules, lookup
from store.tools.context import Tx
from store.tools.issue_views import current_bundle
from store.tools.saving import Creates, Saves
from store.tools.tool import Tool

Resolve = Callable[[Tx, str], Record]

RELATIONS = ("blocks", "blockedBy", "relatedTo")
OPPOSITES = {name: f"remove{name[0].upper()}{name[1:]}" for name in RELATIONS}
OPPOSITES["addLabels"] = "removeLabels"
ISSUE_ARGUMENTS = ("parentId", "duplicateOf", *RELATIONS, *(OPPOSITES[r] for r in RELATIONS))

_ON_AN_ISSUE: dict[str, Resolve] = {"issueId": lookup.issue, "projectId": lookup.project}
_REFERENCES: dict[str, dict[str, Resolve]] = {
    "save_issue": dict.fromkeys(ISSUE_ARGUMENTS, lookup.issue)
    | dict.fromkeys(("labels", "addLabels", "removeLabels"), lookup.label)
    | {
        "state": lambda tx, name: lookup.status(tx, IssueStatus, name),
        "project": lookup.project,
        "team": lookup.team,
        "assignee": lookup.user,
    },
    "save_comment": _ON_AN_ISSUE,
    "create_comment": _ON_AN_ISSUE,
    "delete_comment": {},
    "save_project": dict.fromkeys(("addTeams", "removeTeams", "setTeams", "leadTeam"), lookup.team)
    | {"state": lambda tx, name: lookup.status(tx, ProjectStatus, name), "lead": lookup.user},
    "save_issue_label": {"parent": lookup.label},
    "create_issue_label": {"parent": lookup.label},
    "input_answer": {},
    "input_cancel": {},
}

QUEUEABLE = frozenset(_REFERENCES)
"""Leases, claims, runs and bundles are not here: only the store can grant those."""


def target(tx: Tx, tool: Tool) -> Any:
    """The record that the edit changes, if it is an update and the pool holds it."""
    given = tool.given()
    with suppress(Unknown):
        if isinstance(tool, Saves) and tool.id:
            return tool.existing(tx, tool.id)
        if "requestId" in given:
            return lookup.by_id(tx, Ask, given["requestId"])
        if "id" in given:
            return lookup.by_id(tx, Comment, given["id"])
    return None


def freeze(tx: Tx, tool: Tool, arguments: Json, record: Any, seen: Json) -> Json:
    """`seen` overrides the pool's values, for an edit begun before the record last changed."""
    frozen = dict(arguments)
    if isinstance(tool, Saves) and record:
        frozen["id"] = record.id
        stored = as_json(record)
        base = {name: stored.get(field) for name, field in tool.stored_as.items()} | seen
        if isinstance(record, Issue) and "labels" in frozen:
            _restate_labels(tx, frozen, seen.get("labels", record.labels))
        if guards := {name: base[name] for name in tool.stored_as if name in frozen}:
            frozen["ifUnchanged"] = guards | frozen.get("ifUnchanged", {})
    elif isinstance(tool, Creates) and "id" not in frozen:
        frozen.setdefault("newId", random_id())
    for name, resolve in _REFERENCES[tool.tool_name()].items():
        if isinstance(value := frozen.get(name), list):
            frozen[name] = [_id_of(tx, resolve, each) for each in value]
        elif value:
            frozen[name] = _id_of(tx, resolve, value)
    if tool.tool_name() == "save_issue":
        _pin_cycle(tx, frozen, record)
    if (issue := _being_verified(tx, frozen, record)) and "ifBundle" not in frozen:
        bundle = current_bundle(tx, issue)
        frozen["ifBundle"] = bundle.id if bundle else None
    return frozen


def _id_of(tx: Tx, resolve: Resolve, reference: str) -> str:
    """What the pool lacks is left for the store to find."""
    if resolve is lookup.user and reference.lower() in ("me", "null"):
        return reference
    try:
        return resolve(tx, reference).id
    except Unknown:
        return reference


def _restate_labels(tx: Tx, frozen: Json, held: list[str]) -> None:
    """So that labels which others add meanwhile stay."""
    if "addLabels" in frozen or "removeLabels" in frozen:
        return  # The rule refuses that mix.
    had = [_id_of(tx, lookup.label, name) for name in held]
    wanted = [_id_of(tx, lookup.label, name) for name in frozen.pop("labels")]
    frozen["addLabels"] = [label for label in wanted if label not in had]
    frozen["removeLabels"] = [label for label in had if label not in wanted]


def _pin_cycle(tx: Tx, frozen: Json, issue: Issue | None) -> None:
    offset = cycle_rules.OFFSETS.get(str(frozen.get("cycle")).lower())
    project = tx.get(Project, frozen.get("project") or (issue.project_id if issue else None))
    if offset is not None and project:
        current = cycle_rules.current(tx, project)
        # Past its end, the store has moved on, and only the store knows where to.
        if current and current.ends_at > tx.now:
            frozen["cycle"] = current.number + offset


def _being_verified(tx: Tx, frozen: Json, record: Any) -> Issue | None:
    if isinstance(record, Ask) and record.purpose == "verify" and "answer" in frozen:
        return tx.get(Issue, record.issue_id)
    status = tx.get(IssueStatus, frozen.get("state")) if isinstance(record, Issue) else None
    return record if status and status.type == "completed" else None


def inverse(tool: Tool, before: Json | None, after: Json | None) -> Json | None:
    """The edit that puts back what this one changed, unless someone has changed it again."""
    name = tool.tool_name()
    if after is None or not isinstance(tool, Creates):
        return None
    if before is None:
        if name == "save_issue":
            return {"tool": name, "arguments": {"id": after["id"], "state": "canceled"}}
        is_comment = name.endswith("_comment")
        return {"tool": "delete_comment", "arguments": {"id": after["id"]}} if is_comment else None
    fields = tool.stored_as if isinstance(tool, Saves) else {}
    changed = {arg: f for arg, f in fields.items() if before.get(f) != after.get(f)}
    arguments: Json = {"id": after["id"]}
    if name == "save_issue":
        changed.pop("labels", None)
        for add, remove in OPPOSITES.items():
            had, has = (each["labels" if add == "addLabels" else add] for each in (before, after))
            lists = {
                add: [x for x in had if x not in has],
                remove: [x for x in has if x not in had],
            }
            arguments |= {argument: values for argument, values in lists.items() if values}
    if changed:
        arguments |= {argument: before.get(field) for argument, field in changed.items()}
        arguments["ifUnchanged"] = {arg: after.get(field) for arg, field in changed.items()}
    return {"tool": name, "arguments": arguments} if len(arguments) > 1 else None
