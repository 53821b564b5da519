"""The MCP server. Each tool thinly wraps the function that the REST API uses."""
