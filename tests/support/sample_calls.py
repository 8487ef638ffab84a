"""A well-formed call of any tool, worked out from its declaration."""

from msgspec import inspect

from store.service.desk import MODULES
from store.tools import catalog

TOOLS = {kind.tool_name(): kind for kind in catalog.every_tool(MODULES)}

_BY_NAME = {
    "id": "LOCAL-1",
    "issueId": "LOCAL-1",
    "project": "Site",
    "newId": "00000000-0000-4000-8000-000000000001",
    "recordId": "00000000-0000-4000-8000-000000000002",
    "sha256": "a" * 64,
    "waitMs": 0,
    "operations": [{"name": "save_issue", "arguments": {"title": "In a transaction"}}],
}


def fields_of(kind):
    return inspect.type_info(kind).fields


def least_arguments(kind):
    return _least(inspect.type_info(kind))


def _least(shape):
    match shape:
        case inspect.StructType():
            wanted = [f for f in shape.fields if f.required or f.encode_name == "waitMs"]
            tag = {shape.tag_field: shape.tag} if shape.tag_field else {}
            return tag | {f.encode_name: sample(f) for f in wanted}
        case inspect.UnionType():
            return _least(shape.types[0])
        case inspect.Metadata():
            return _least(shape.type)
        case inspect.ListType():
            return [_least(shape.item_type)] * (shape.min_length or 0)
        case inspect.LiteralType():
            return shape.values[0]
        case inspect.IntType() | inspect.FloatType():
            return shape.ge or 0
        case inspect.BoolType():
            return True
        case inspect.DictType():
            return {}
    return "x" * (getattr(shape, "min_length", 1) or 1)


def sample(field):
    return _BY_NAME.get(field.encode_name, _least(field.type))
