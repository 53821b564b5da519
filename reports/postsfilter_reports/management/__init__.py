"""The commands `research` and `mcp`."""
