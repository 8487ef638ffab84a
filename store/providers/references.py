"""Which arguments of a call name records. Free text never counts."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from msgspec import UNSET

from store.tools.tool import Tool

SCOPED_LISTS = ("list_issues", "search_issues", "list_ready_issues", "list_drift")
"""In a repository, they list only its project unless they name another."""
RELATIONS = ("blocks", "blocked_by", "related_to")
_ISSUE_FIELDS = (
    *("issue_id", "issue", "parent_id", "duplicate_of"),
    *RELATIONS,
    *(f"remove_{relation}" for relation in RELATIONS),
)
_OTHER_FIELDS = (
    *("status_update_id", "document_id", "milestone_id", "milestone", "cycle"),
    *("run_id", "parent_run_id", "bundle_id", "entity_id"),
)


class _Fields(NamedTuple):
    """Those that one kind of tool has."""

    issues: tuple[str, ...]
    projects: tuple[str, ...]
    others: tuple[str, ...]


@cache
def _fields(kind: type[Tool]) -> _Fields:
    name = kind.tool_name()
    own_project = {"get_project": ("query",), "save_project": ("id",)}.get(name, ())
    possible = (
        _ISSUE_FIELDS + ("id",) * (name in ("get_issue", "save_issue")),
        ("project", "project_id", *own_project),
        ("id", *("query",) * (name == "get_milestone"), *_OTHER_FIELDS),
    )
    return _Fields(*(tuple(f for f in each if f in kind.__struct_fields__) for each in possible))


def to_issues(tool: Tool) -> list[str]:
    return _values(tool, _fields(type(tool)).issues)


def respell_issues(tool: Tool, spelling: Callable[[str], str]) -> None:
    for field in _fields(type(tool)).issues:
        given = getattr(tool, field)
        if isinstance(given, str):
            setattr(tool, field, spelling(given.strip()))
        elif isinstance(given, list):
            setattr(tool, field, [spelling(each.strip()) for each in given])


def to_projects(tool: Tool) -> list[str]:
    return _values(tool, _fields(type(tool)).projects)


def rename_project(tool: Tool, name: str, reference: str) -> None:
    """Where the call names a registered project, put what its backend knows it by."""
    for field in _fields(type(tool)).projects:
        if isinstance(given := getattr(tool, field), str) and given.strip().lower() == name.lower():
            setattr(tool, field, reference)


def fill_in(tool: Tool, **defaults: object) -> None:
    """Set each argument that the call left out."""
    for field, value in defaults.items():
        if value and getattr(tool, field) is UNSET:
            setattr(tool, field, value)


def to_others(tool: Tool) -> list[str]:
    """Whatever else may be a record's UUID."""
    return _values(tool, _fields(type(tool)).others)


def _values(tool: Tool, fields: tuple[str, ...]) -> list[str]:
    return [
        value.strip()
        for field in fields
        if (given := getattr(tool, field)) is not UNSET
        for value in (given if isinstance(given, list) else (given,))
        if isinstance(value, str)
    ]
