"""The council's MCP tools."""
