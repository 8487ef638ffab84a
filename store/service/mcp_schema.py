"""Tools as agents and the reference describe them, worked out from their structs.

Every word here is read by every agent in every session, so a schema holds no `$defs`, no titles and
no limits on length: a call past one is refused with the limit, and docs/tools.md lists them.
"""

import inspect
from collections.abc import Iterable

from msgspec import NODEFAULT, UNSET
from msgspec import inspect as kinds

from store.journal.host import HostTool
from store.model.shape import Json
from store.service import routed
from store.tools.tool import Tool

_SINCE = "Since a date, or -P1D"
NOTES = {
    "createdAt": _SINCE,
    "updatedAt": _SINCE,
    "dueDate": "2026-03-01",
    "ttlMinutes": "30 by default",
    "snapshot": "Later pages stay as of the first",
    "ifBundle": "Refuse unless this is the current bundle",
    "get_issue.fields": "Only these",
    "list_issues.query": "Part of the key, title or description",
    "search_issues.filter": "As in list_issues",
    "save_issue.labels": "Replaces all",
    "save_issue.cycle": "current, next or a number; lead only",
    "save_evidence_bundle.gaps": "What the evidence does not show",
    "list_audit_events.entityId": "A UUID or a key",
}
"""For an argument, or a tool's argument, whose name and type leave something to say."""

_SCALARS: dict[type[kinds.Type], str] = {
    kinds.StrType: "string",
    kinds.IntType: "integer",
    kinds.FloatType: "number",
    kinds.BoolType: "boolean",
    kinds.NoneType: "null",
    kinds.DictType: "object",
}


def description(tool: type[Tool]) -> str:
    return " ".join((inspect.getdoc(tool) or "").split())


def is_read_only(tool: type[Tool]) -> bool:
    """A tool that may reach files or the network, or that takes the lock of itself, is not."""
    # A snapshot takes the lock only to keep its own pages.
    locks = tool.needs_lock is not Tool.needs_lock and "snapshot" not in tool.__struct_fields__
    return not locks and not issubclass(tool, HostTool)


def arguments(tool: type[Tool]) -> list[kinds.Field]:
    """The required ones first, then its own before those that it inherits."""
    struct = kinds.type_info(tool)
    assert isinstance(struct, kinds.StructType)
    own = {"id", *inspect.get_annotations(tool)}
    return sorted(struct.fields, key=lambda field: (not field.required, field.name not in own))


def note(tool: type[Tool], argument: str) -> str:
    return NOTES.get(f"{tool.tool_name()}.{argument}") or NOTES.get(argument, "")


def input_schema(tool: type[Tool]) -> Json:
    schema = _object(arguments(tool))
    for name, argument in schema["properties"].items():
        if text := note(tool, name):
            argument["description"] = text
    schema["properties"] |= routed.schema(tool)
    return schema


def default_of(field: kinds.Field) -> object:
    """None if there is none worth telling."""
    unremarkable = any(field.default is each for each in (NODEFAULT, UNSET, False))
    return None if unremarkable else field.default


def schema_of(kind: kinds.Type) -> Json:
    match kind:
        case kinds.Metadata():
            return schema_of(kind.type) | (kind.extra_json_schema or {})
        case kinds.LiteralType():
            return {"type": "string", "enum": list(kind.values)}
        case kinds.ListType():
            return {"type": "array", "items": schema_of(kind.item_type)}
        case kinds.StructType():
            return _object(kind.fields)
        case kinds.UnionType() if all(isinstance(each, kinds.StructType) for each in kind.types):
            return _tagged([each for each in kind.types if isinstance(each, kinds.StructType)])
        case kinds.UnionType():
            return _either([schema_of(each) for each in kind.types])
        case kinds.IntType(le=int(most)) if most < 100_000:
            return {"type": "integer", "maximum": most}
    return {"type": _SCALARS[type(kind)]} if type(kind) in _SCALARS else {}


def _object(fields: Iterable[kinds.Field]) -> Json:
    properties, required = {}, []
    for field in fields:
        properties[field.encode_name] = schema_of(field.type)
        if field.required:
            required.append(field.encode_name)
        elif isinstance(default := default_of(field), int):
            properties[field.encode_name]["default"] = default
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def _either(choices: list[Json]) -> Json:
    if all(choice.keys() == {"type"} for choice in choices):
        return {"type": [choice["type"] for choice in choices]}
    return {"anyOf": choices}


def _tagged(structs: list[kinds.StructType]) -> Json:
    """One object with the fields of all, which is a third the size of an `anyOf`."""
    tag = str(structs[0].tag_field)
    forms = (
        f"{each.tag}({','.join(f.encode_name + '?' * (not f.required) for f in each.fields)})"
        for each in structs
    )
    tags = {"type": "string", "enum": [each.tag for each in structs]}
    fields = {f.encode_name: schema_of(f.type) for each in structs for f in each.fields}
    return {
        "type": "object",
        "description": " ".join(forms),
        "properties": {tag: tags, **fields},
        "required": [tag],
    }
