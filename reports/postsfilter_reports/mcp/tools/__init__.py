"""The MCP tools. Each public method is a tool, and its docstring is the description that the assistant reads."""

from postsfilter_reports.mcp.tools.reading import Reading
from postsfilter_reports.mcp.tools.researching import Researching, StartRun
from postsfilter_reports.mcp.tools.writing import Writing

__all__ = ["Reading", "Researching", "StartRun", "Writing"]
