"""The fields of the filter language, and what each of their values stands for."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from store.db.database import Sql, joined, one_of
from store.model import times
from store.model.ledger import UNPROJECTED
from store.model.records import (
    CLOSED,
    PRIORITY_LABELS,
    STAGES,
    Issue,
    IssueStatus,
    Label,
    Project,
    Team,
    User,
    urgency,
)
from store.model.refusals import Refusal
from store.model.workflow import Cycle
from store.tools import cycle_rules, lookup
from store.tools.context import Tx
lazy from store.tools import ready

Choices = dict[str, list[Any]]
"""A name that can be typed → what it stands for: column values, or tests."""

OPEN, NOT_OPEN, ARCHIVED = Sql("open = 1"), Sql("open = 0"), Sql("archived = 1")

_HAS_LABEL = "EXISTS (SELECT 1 FROM issue_labels WHERE issue_labels.id = issues.id AND {})"
_BLOCKED = """open = 1 AND (workable = 0 AND data LIKE ? OR EXISTS (
    SELECT 1 FROM issue_blockers AS link CROSS JOIN issues AS blocker
    WHERE link.id = issues.id AND blocker.id = link.value AND blocker.open + 0 = 1
))"""


class Field(NamedTuple):
    noun: str
    example: str
    choices: Callable[[Tx], Choices] = lambda tx: {}
    read: Callable[[Tx, str], list[Any] | None] = lambda tx, value: None
    """Reads a value that is not among the choices."""
    column: str | None = None
    test: Callable[[list[Any]], Sql] = lambda tests: joined("OR", tests)
    """How a field with no column is tested."""
    hint: str = ""


def _grouped(pairs: Iterable[tuple[str, Any]]) -> Choices:
    choices: Choices = {}
    for name, meaning in pairs:
        choices.setdefault(name, []).append(meaning)
    return choices


def _states(tx: Tx) -> Choices:
    by_category = _grouped((status.type, status.id) for status in tx.find(IssueStatus))
    tests = {
        "open": OPEN,
        "closed": NOT_OPEN,
        "done": one_of("status_id", by_category.get("completed", ())),
        **{category: one_of("status_id", ids) for category, ids in by_category.items()},
        "ready": ready.is_ready(tx),
        "blocked": Sql(f"({_BLOCKED})", ('%"blocked":true%',)),
        "leased": Sql("id IN (SELECT id FROM leases WHERE expires_at > ?)", (tx.now,)),
        "running": Sql("id IN (SELECT issue_id FROM runs WHERE status = 'active')"),
        "asking": Sql("id IN (SELECT issue_id FROM asks WHERE status = 'pending')"),
        "unassigned": Sql("assignee_id IS NULL"),
        "archived": ARCHIVED,
    }
    return {name: [test] for name, test in tests.items()}


def _statuses(tx: Tx) -> Choices:
    return _grouped((status.name, status.id) for status in lookup.statuses(tx, IssueStatus))


def _status_by_category(tx: Tx, value: str) -> list[str] | None:
    def fits(status: IssueStatus) -> bool:
        return value.lower() in (status.type, "closed" if status.type in CLOSED else "open")

    return [status.id for status in tx.find(IssueStatus) if fits(status)] or None


def _stages(tx: Tx) -> Choices:
    """Written out, not as parameters, so that the partial index on stages can be chosen."""
    stages: Choices = {stage: [Sql(f"stage = '{stage}'")] for stage in STAGES}
    return stages | {"verified": stages["owner-verified"], "none": [Sql("stage IS NULL")]}


def _priorities(tx: Tx) -> Choices:
    return {label.lower(): [urgency(number)] for number, label in enumerate(PRIORITY_LABELS)}


def _priority_by_number(tx: Tx, value: str) -> list[int] | None:
    return [urgency(int(value))] if re.fullmatch("[0-4]", value) else None


def _labels(tx: Tx) -> Choices:
    """A group stands for the labels in it."""
    labels = tx.find(Label, "1 = 1 ORDER BY name")
    names = {label.id: label.name for label in labels}
    groups = [(names[label.parent_id], label.name) for label in labels if label.parent_id in names]
    own = [(label.name, label.name) for label in labels if not label.is_group]
    choices = _grouped([*own, *groups])
    return choices | {"none": choices.get("none", [None])}


def _labelled(names: list[str | None]) -> Sql:
    named = one_of("value", [name for name in names if name])
    bare = Sql("data LIKE ?", ('%"labels":[]%',))
    return joined(
        "OR", [Sql(_HAS_LABEL.format(named.text), named.params), *[bare] * (None in names)]
    )


def _people(tx: Tx) -> Choices:
    people = _grouped((user.name, user.id) for user in tx.find(User, "1 = 1 ORDER BY name"))
    return {"me": [tx.as_user().id], "none": [None], **people}


def _projects(tx: Tx) -> Choices:
    projects = _grouped((each.name, each.id) for each in tx.find(Project, "1 = 1 ORDER BY name"))
    return projects | {"none": projects.get("none", [UNPROJECTED])}


def _cycles(tx: Tx) -> Choices:
    current = tx.find(Cycle, f"id IN ({cycle_rules.CURRENT_IDS})")
    choices: Choices = {}
    for name, offset in cycle_rules.OFFSETS.items():
        numbered = "home = ? AND number = ?"
        found = [tx.first(Cycle, numbered, now.project_id, now.number + offset) for now in current]
        # A cycle that does not exist yet is a fair question, and holds nothing.
        choices[name] = [cycle.id for cycle in found if cycle] or [""]
    return choices | {"none": [None]}


def _cycle_by_number(tx: Tx, value: str) -> list[str] | None:
    if re.fullmatch("[0-9]{1,9}", value):
        return [cycle.id for cycle in tx.find(Cycle, "number = ?", int(value))]
    return [value.lower()] if tx.get(Cycle, value.lower()) else None


def _ids_by(
    find: Callable[[Tx, str], Issue | Project | Team | User],
) -> Callable[[Tx, str], list[str] | None]:
    def read(tx: Tx, value: str) -> list[str] | None:
        try:
            return [find(tx, value).id]
        except Refusal:
            return None

    return read


def _dated(column: str) -> Field:
    def read(tx: Tx, value: str) -> list[Sql] | None:
        """`7d` is the last seven days, `>7d` longer ago, and a date that day, in UTC."""
        if age := re.fullmatch("([<>]?)([0-9]{1,4})([hdw])", value.lower()):
            hours = int(age[2]) * {"h": 1, "d": 24, "w": 168}[age[3]]
            bound = times.shifted(tx.now, hours=-hours)
            return [Sql(f"{column} {'<' if age[1] == '>' else '>='} ?", (bound,))]
        if day := re.fullmatch("([<>]=?)?([0-9]{4}-(?:0[1-9]|1[0-2])-[0-3][0-9])", value):
            return [Sql(f"substr({column}, 1, 10) {day[1] or '='} ?", (day[2],))]
        return None

    example = column.replace("_at", ":7d")
    return Field("time", example, read=read, hint="use 12h, 7d, >2w, 2026-03-01 or >2026-03-01")


FIELDS = {
    "is": Field("state", "is:open", _states),
    "status": Field("status", "status:todo", _statuses, _status_by_category, "status_id"),
    "priority": Field("priority", "p:urgent,high", _priorities, _priority_by_number, "urgency"),
    "label": Field("label", "label:api", _labels, test=_labelled),
    "assignee": Field("user", "@me", _people, _ids_by(lookup.user), "assignee_id"),
    "creator": Field("user", "creator:me", _people, _ids_by(lookup.user), "creator_id"),
    "project": Field("project", "project:atlas", _projects, _ids_by(lookup.project), "home"),
    "stage": Field("stage", "stage:landed", _stages),
    "cycle": Field("cycle", "cycle:current", _cycles, _cycle_by_number, "cycle_id"),
    "parent": Field(
        "issue",
        "parent:LOCAL-7",
        lambda tx: {"none": [None]},
        _ids_by(lookup.issue),
        "parent_id",
        hint="give its key, or `none`",
    ),
    "team": Field(
        "team",
        "team:LOCAL",
        lambda tx: {team.key: [team.id] for team in tx.find(Team)},
        _ids_by(lookup.team),
        "team_id",
    ),
    "created": _dated("created_at"),
    "updated": _dated("updated_at"),
}
ALIASES = {"p": "priority", "l": "label", "labels": "label", "state": "status", "author": "creator"}
