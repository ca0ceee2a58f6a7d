"""Python functions as an MCP server, for a worker to mount."""
