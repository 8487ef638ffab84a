"""The tool reference, for `muster call --list` and docs/tools.md."""

from collections.abc import Iterator, Sequence

from msgspec import inspect as kinds

from app.cli.printing import Toned, paint, sections, table
from app.cli.session import Session
from store.model.shape import Json
from store.service import mcp_schema, routed
from store.service.desk import MODULES
from store.tools import catalog
from store.tools.tool import Tool

COMMAND = "muster call --list --markdown > docs/tools.md"

COMMON = {
    "idempotencyKey": "Sending the same key again returns the first result, and writes nothing.",
    "newId": "The UUID to give the new record. One in use is refused.",
    "ifUpdatedAt": "Refuse unless the record's `updatedAt` is still this.",
    "ifUnchanged": "Argument → the value you last saw. Refuse if another value has replaced it.",
    "cursor": "From the page before, with the same other arguments, while `hasNextPage` is true.",
    "fields": "Return only these fields. `id` and `identifier` always come.",
    "patch": "Up to 50 edits of the text, in order, all or none. Each must match exactly once.",
    "waitMs": "How long to hold the call open for news.",
    "repo": "The registered project, or repository, whose backend should take the call.",
    "linearHistory": "Read what Linear still has of a project that has left it.",
}

_INTRODUCTION = f"""\
# Tools

Every tool is the same over [MCP](agents.md), HTTP and `muster call TOOL JSON`. `linear_save_issue`
is another name for `save_issue`, and so on. An unknown argument is refused by name. A refusal
changes nothing, and comes as `{{"outcome": "refused", "reason", "message"}}`.

An issue is named by key or UUID; a project, team, status, label or user by name or UUID; and the
caller by `me`. Required arguments are in bold.

A long list inside an answer, such as an issue's sub-issues, is cut. So is the replaced text in an
`edit` event. `truncated`, beside it, then says how much there is and how to read the rest.

This page is generated: `{COMMAND}`."""


def show(session: Session, name: str | None, *, markdown: bool) -> None:
    tools = [catalog.find(name, MODULES)] if name else list(catalog.every_tool(MODULES))
    words = as_markdown if markdown else _in_full if name else _in_brief
    session.show({"tools": [_as_json(tool) for tool in tools]}, lambda _: words(tools))


def as_markdown(tools: Sequence[type[Tool]]) -> str:
    common = [(f"`{name}`", meaning) for name, meaning in COMMON.items()]
    index = [
        (f"[`{tool.tool_name()}`](#{tool.tool_name()})", _effect(tool), _roles(tool))
        for tool in tools
    ]
    return sections(
        _INTRODUCTION,
        "## Arguments that many tools share",
        _markdown_table(("Argument", "Meaning"), common),
        "## Index",
        _markdown_table(("Tool", "Effect", "Roles"), index),
        *(block for tool in tools for block in _markdown_section(tool)),
    )


def _as_json(tool: type[Tool]) -> Json:
    return {
        "name": tool.tool_name(),
        "description": mcp_schema.description(tool),
        "readOnly": mcp_schema.is_read_only(tool),
        "roles": sorted(tool.roles),
        "inputSchema": mcp_schema.input_schema(tool),
    }


def _in_brief(tools: Sequence[type[Tool]]) -> str:
    rows = [(Toned(tool.tool_name(), "strong"), mcp_schema.description(tool)) for tool in tools]
    return table(["Tool", "What it does"], rows, "What it does")


def _in_full(tools: Sequence[type[Tool]]) -> str:
    (tool,) = tools
    lines = [
        f"  {paint(name + '*' * required, 'strong')}: {'. '.join(filter(None, about))}"
        for name, required, *about in _arguments(tool)
    ]
    heading = f"{paint(tool.tool_name(), 'strong')} ({_roles(tool)})"
    return sections(f"{heading}\n{mcp_schema.description(tool)}", "\n".join(lines))


def _markdown_section(tool: type[Tool]) -> Iterator[str]:
    yield f"## {tool.tool_name()}"
    yield mcp_schema.description(tool)
    rows = [
        (f"**`{name}`**" if required else f"`{name}`", takes, notes)
        for name, required, takes, notes in _arguments(tool)
    ]
    if rows:
        yield _markdown_table(("Argument", "Takes", "Notes"), rows)


def _arguments(tool: type[Tool]) -> Iterator[tuple[str, bool, str, str]]:
    """Each one's name, whether it is required, what it takes, and notes."""
    for field in mcp_schema.arguments(tool):
        yield field.encode_name, field.required, _in_words(field.type), _notes(tool, field)
    for name, schema in routed.schema(tool).items():
        yield name, False, schema["type"], ""


def _markdown_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["-"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _effect(tool: type[Tool]) -> str:
    return "reads" if mcp_schema.is_read_only(tool) else "writes"


def _roles(tool: type[Tool]) -> str:
    return ", ".join(sorted(tool.offered_to or tool.roles))


def _notes(tool: type[Tool], field: kinds.Field) -> str:
    default = mcp_schema.default_of(field)
    notes = [
        mcp_schema.note(tool, field.encode_name),
        f"Default `{default}`" * (default is not None),
    ]
    return ". ".join(note for note in notes if note)


def _in_words(kind: kinds.Type) -> str:
    match kind:
        case kinds.Metadata():
            return _in_words(kind.type)
        case kinds.LiteralType():
            return ", ".join(f"`{value}`" for value in kind.values)
        case kinds.UnionType():
            return " or ".join(map(_in_words, kind.types))
        case kinds.StructType():
            tag = [f"{kind.tag_field}: {kind.tag}"] if kind.tag else []
            names = [field.encode_name + "?" * (not field.required) for field in kind.fields]
            return f"`{{{', '.join(tag + names)}}}`"
        case kinds.ListType():
            length = f" (≤ {kind.max_length:,})" if kind.max_length else ""
            return f"list{length} of {_in_words(kind.item_type)}"
        case kinds.StrType(max_length=int(most)):
            return f"string (≤ {most:,})"
        case kinds.IntType(ge=int(least), le=int(most)) if most < 100_000:
            return f"integer {least} to {most:,}"
    return str(mcp_schema.schema_of(kind).get("type", "any value"))
