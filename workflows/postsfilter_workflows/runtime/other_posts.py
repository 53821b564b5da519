"""The sources of the posts that decided a query's answer without being part of it."""

from django.db.models import Q, QuerySet

from postsfilter.db import in_ids
from postsfilter.extensions import CloseInMeaning, TopicHasText
from postsfilter.models import Post
from postsfilter.query import PostsFilter, Related, inner_literals, literals
from postsfilter.text import TextMatches
from postsfilter_workflows.runtime import audience

_WITHHELD = Q(whisper=True) | Q(hidden=True)


def sources_of_other_posts(posts_filter: PostsFilter, topic_ids: set[int] | None = None) -> set[audience.Source]:
    """A term such as `topic_has:` can match a public post because of a private one, which makes that a source too.

    `topic_ids` are the topics of the posts that were returned, by default those of every match.
    """
    tree, sources = posts_filter.resolution.tree, set[audience.Source]()
    # Under a NOT, and in an inner query, a post also decides what is left out, so every such post counts.
    leaves = [(each, each.negated) for each in literals(tree)] + [(each, True) for each in inner_literals(tree)]
    for literal, counts_everywhere in leaves:
        if isinstance(literal.condition, CloseInMeaning):
            sources |= audience.sources_of_posts(Post.objects.filter(in_ids("id", literal.condition.source_ids)))
        if not isinstance(condition := literal.condition, TopicHasText | Related):
            continue
        column = condition.column if isinstance(condition, Related) else "topic_id"
        for posts in _deciding_posts(condition, posts_filter.guardian.posts()):
            if not counts_everywhere:
                posts = posts.filter(in_ids(column, _returned_keys(posts_filter, column, topic_ids)))
            found = audience.sources_of_posts(posts)
            # A post of the same topic can be more private only by itself.
            sources |= found if column == "author_id" else found & {audience.WHISPER, audience.HIDDEN}
    return sources


def _deciding_posts(condition: TopicHasText | Related, visible: QuerySet[Post]) -> list[QuerySet[Post]]:
    if isinstance(condition, TopicHasText):
        return [visible.filter(_WITHHELD, TextMatches(condition.phrases))]
    matches = condition.matches if condition.column == "author_id" else condition.matches.filter(_WITHHELD)
    relation = condition.relation
    return [matches, visible.filter(_WITHHELD, relation.among)] if relation.depends_on_later_posts else [matches]


def _returned_keys(posts_filter: PostsFilter, column: str, topic_ids: set[int] | None) -> set[int]:
    if topic_ids is not None and column == "topic_id":
        return topic_ids
    posts = posts_filter.search() if topic_ids is None else posts_filter.search().filter(in_ids("topic_id", topic_ids))
    return set(posts.order_by().values_list(column, flat=True).distinct()) - {None}
