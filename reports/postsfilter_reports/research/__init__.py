"""Research: a model answers one question about the posts that a query finds."""

from postsfilter_reports.research.runs import NODE_NAME, all_runs, build_definition, describe, get_parameters, start
