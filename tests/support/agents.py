"""Agents on the MCP SDK's own client: `await lark.save_issue(title="…")`."""

import json
import os
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.commands import INSTALLED
from tests.support.serving import NO_CERTIFICATES, PATIENCE, bearer


class Agent:
    def __init__(self, client):
        self.client = client

    def __getattr__(self, tool):
        return lambda **arguments: self._call(tool, arguments, fails=False)

    async def refused(self, tool, /, **arguments):
        return await self._call(tool, arguments, fails=True)

    async def tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}

    async def _call(self, tool, arguments, *, fails):
        result = await self.client.call_tool(tool, arguments)
        (content,) = result.content
        assert result.is_error == fails, content.text
        return json.loads(content.text)


@asynccontextmanager
async def on_stdio(*options, cwd=None, mode="auto", **environment):
    """A real `muster mcp` process."""
    server = StdioServerParameters(
        command=INSTALLED, args=["mcp", *options], env=os.environ | environment, cwd=cwd
    )
    async with Client(server, mode=mode, read_timeout_seconds=PATIENCE) as client:
        yield Agent(client)


@asynccontextmanager
async def over_http(service, token, mode="auto"):
    settings = {"timeout": PATIENCE, "verify": NO_CERTIFICATES, "trust_env": False}
    async with httpx2.AsyncClient(headers=bearer(token), **settings) as http:
        transport = streamable_http_client(f"{service.url}/mcp", http_client=http)
        async with Client(transport, mode=mode) as client:
            yield Agent(client)
