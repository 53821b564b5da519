"""Research and reports by a language model, and an MCP server. All read posts through PostsFilter."""
