"""Which arguments of a call name records. Free text never counts."""

from collections.abc import Callable, Iterator

from msgspec import UNSET

from store.tools.tool import Tool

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


def issue_fields(tool: Tool) -> tuple[str, ...]:
    return _ISSUE_FIELDS + ("id",) * (tool.tool_name() in ("get_issue", "save_issue"))


def to_issues(tool: Tool) -> list[str]:
    return list(_values(tool, issue_fields(tool)))


def respell_issues(tool: Tool, spelling: Callable[[str], str]) -> None:
    for field in issue_fields(tool):
        given = getattr(tool, field, None)
        if isinstance(given, str):
            setattr(tool, field, spelling(given.strip()))
        elif isinstance(given, list):
            setattr(tool, field, [spelling(each.strip()) for each in given])


def project_fields(tool: Tool) -> tuple[str, ...]:
    own = {"get_project": ("query",), "save_project": ("id",)}.get(tool.tool_name(), ())
    return ("project", "project_id", *own)


def to_projects(tool: Tool) -> list[str]:
    return list(_values(tool, project_fields(tool)))


def rename_project(tool: Tool, name: str, reference: str) -> None:
    """Where the call names a registered project, put what its backend knows it by."""
    for field in project_fields(tool):
        if str(getattr(tool, field, "")).strip().lower() == name.lower():
            setattr(tool, field, reference)


def fill_in(tool: Tool, **defaults: object) -> None:
    """Set each argument that the call left out."""
    for field, value in defaults.items():
        if value and getattr(tool, field) is UNSET:
            setattr(tool, field, value)


def to_others(tool: Tool) -> list[str]:
    """Whatever else may be a record's UUID."""
    own = ("query",) * (tool.tool_name() == "get_milestone")
    return list(_values(tool, ("id", *own, *_OTHER_FIELDS)))


def _values(tool: Tool, fields: tuple[str, ...]) -> Iterator[str]:
    for field in fields:
        given = getattr(tool, field, None)
        for value in given if isinstance(given, list) else (given,):
            if isinstance(value, str):
                yield value.strip()
