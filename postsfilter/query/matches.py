"""Every match of a filter, for what follows the forum as it changes. The query's order and limit have no say.

`search()` would do, but PostgreSQL may then read a long topic again for each of its posts.
"""

from dataclasses import replace

from django.db.models import QuerySet

from postsfilter.db.expressions import in_ids
from postsfilter.models import Post, Topic
from postsfilter.query.impact import Scope
from postsfilter.query.planner import fetch
from postsfilter.query.posts_filter import PostsFilter


def matches_in(posts_filter: PostsFilter, scope: Scope) -> dict[int, int]:
    """The topic of each match in the scope, by the post's id, oldest first."""
    posts_filter.raise_for_errors()
    search = posts_filter.start_plan()
    own = search.without_other_posts()
    if search.is_plannable and scope.topic_ids and own.topic_parts:
        # A long topic that fails on its own terms is ruled out without reading its posts.
        topics = Topic.objects.filter(in_ids("id", scope.topic_ids), own.topic_filter)
        scope = replace(scope, topic_ids=frozenset(topics.values_list("id", flat=True)))
    candidates = scope.as_q()
    # Most changes fail a term about the post itself, and that is much quicker to find out.
    if search.is_plannable and own.parts != search.parts and not fetch.count_matches(own, candidates, limit=1):
        return {}
    return fetch.topics_by_post(search, candidates)


def all_matches(posts_filter: PostsFilter) -> QuerySet[Post]:
    """Run it at once: it leaves out the topics and authors that gain their first candidate after this call."""
    posts_filter.raise_for_errors()
    return posts_filter.start_plan().queryset_for_pass().order_by()
