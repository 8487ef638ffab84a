"""The catalog as an MCP server. Importing the SDK takes long, so import this only to serve."""

from functools import cache
from importlib.metadata import version
from typing import Any, Protocol

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from starlette.requests import Request

from store.model.actors import Role
from store.model.refusals import Refusal
from store.model.shape import Json, encode
from store.service import mcp_schema
from store.service.desk import tools_for
from store.service.mcp_guide import INSTRUCTIONS
from store.service.mcp_stdio import Stdio
from store.tools.catalog import ALIAS_PREFIX

Context = ServerRequestContext[Any, Request]


class Counter(Protocol):
    """Where calls go, and who makes them. On stdio there is no request."""

    async def role(self, request: Request | None) -> Role: ...

    async def call(self, request: Request | None, tool: str, arguments: Json) -> Any: ...


def create_server(counter: Counter, prefix: str = "") -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        try:
            role = await counter.role(context.request)
        except Refusal as refusal:
            raise MCPError(types.INTERNAL_ERROR, str(refusal), refusal.as_json()) from None
        return types.ListToolsResult(tools=_listing(role, prefix))

    async def call_tool(
        context: Context, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # The catalog knows that one prefix itself, and has a tool whose own name starts with it.
        name = asked.name if prefix == ALIAS_PREFIX else asked.name.removeprefix(prefix)
        try:
            return _reply(await counter.call(context.request, name, asked.arguments or {}))
        except Refusal as refusal:
            return _reply(refusal.as_json(), is_error=True)

    server: Server[Any] = Server(
        "muster",
        version=version("muster"),
        instructions=INSTRUCTIONS + f"\nEach tool's name here starts with {prefix}" * bool(prefix),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # No argument travels in a header. Without this the SDK lists every tool on every call.
        get_tool_input_schema=lambda name: None,
    )
    server.middleware.clear()  # Tracing, which costs each call even when nobody collects it.
    return server


async def serve_on_stdio(counter: Counter, prefix: str) -> None:
    server = create_server(counter, prefix)
    stdio: Any = Stdio()
    try:
        async with stdio_server(stdio, stdio) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* OSError, anyio.BrokenResourceError:
        pass  # The agent has gone.


@cache
def _listing(role: Role, prefix: str) -> list[types.Tool]:
    reads = types.ToolAnnotations(read_only_hint=True)
    return [
        types.Tool(
            name=prefix + tool.tool_name(),
            description=mcp_schema.description(tool),
            input_schema=mcp_schema.input_schema(tool),
            annotations=reads if mcp_schema.is_read_only(tool) else None,
        )
        for tool in tools_for(role)
    ]


def _reply(result: object, *, is_error: bool = False) -> types.CallToolResult:
    """As text alone: `structuredContent` beside it would have some agents read everything twice."""
    return types.CallToolResult(content=[types.TextContent(text=encode(result))], is_error=is_error)
