"""Research: a model answers one question about the posts that a query finds."""

from postsfilter_reports.research.runs import NODE, all_runs, asked, describe, plan, start

__all__ = ["NODE", "all_runs", "asked", "describe", "plan", "start"]
