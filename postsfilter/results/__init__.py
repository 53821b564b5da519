"""What a query's matches are turned into: serialized posts, export formats, statistics and totals."""

from postsfilter.results.facets import author_term
from postsfilter.results.feed import read_changes
from postsfilter.results.post_links import PostLinks
from postsfilter.results.serializer import format_time, serialize_posts
from postsfilter.results.similar import likely_duplicates, similar_topics
from postsfilter.results.stats import compute_stats
from postsfilter.results.summary import FIGURE_LABELS, MAX_GROUPS, format_change, format_figure, summarize
from postsfilter.results.topics import read_thread, serialize_topics
from postsfilter.results.totals import TimeBudget, Total
