"""The store over HTTP, WebSocket and MCP."""
