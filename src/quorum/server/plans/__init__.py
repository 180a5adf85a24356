"""The MCP tools of plan coordination."""
