"""MCP: how an operation becomes a tool, and the server that offers the tools."""
