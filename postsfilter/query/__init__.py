"""Running a query: `PostsFilter` resolves its names, compiles it to SQL, and plans its pages and counts."""

from postsfilter.query.compiler import compile_tree, literals
from postsfilter.query.description import describe_query
from postsfilter.query.impact import DateBound, Scope, Touched, affected, date_bounds, searches_by_meaning, touched_by
from postsfilter.query.matches import all_matches, matches_in
from postsfilter.query.matching_topics import MatchingTopics, TopicMatch, TopicPage
from postsfilter.query.options import option_info
from postsfilter.query.posts_filter import Page, PostsFilter
from postsfilter.query.related import Related, inner_literals
from postsfilter.query.resolver import NOTHING_TO_RANK_BY, UnknownName
from postsfilter.query.search import parse_search
