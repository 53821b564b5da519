"""A summary of a query's matches: activity, answers, newcomers and what is rising. docs/figures.md defines each."""

from postsfilter.results.summary.comparison import EmptyPeriod
from postsfilter.results.summary.figures import answer_query, built_in_term
from postsfilter.results.summary.formatting import FIGURE_LABELS, format_change, format_figure
from postsfilter.results.summary.summarizing import COMPARISONS, DEFAULT_GROUPS, GROUPINGS, MAX_GROUPS, summarize
