"""Discourse's query shape, through our ORM, parser and permissions, on our tables and indexes.

Posts join topics. Category, tag and topic_keywords are `topic_id IN (…)`, and keywords a semi-join to the text
index. OR is `id IN (… UNION …)` of the secured relation. Later pages use OFFSET.
"""

from django.db.models import Q, QuerySet

from postsfilter import PostsFilter
from postsfilter.db.internals import via_relation
from postsfilter.extensions.conditions import OnTopicColumns, Tagged, TopicHasText
from postsfilter.models import Post, Topic, TopicTag
from postsfilter.query.compiler import Literal, Resolved, conjuncts
from postsfilter.text.search import TextMatches


def baseline(posts_filter: PostsFilter) -> QuerySet[Post]:
    access = posts_filter.guardian.access
    secured = Post.objects.filter(access.post_rule(), via_relation("topic", access.topic_rule()))
    return _narrowed(secured, posts_filter.resolution.tree).order_by(*posts_filter.resolution.order.order_by)


def _narrowed(secured: QuerySet[Post], node: Resolved) -> QuerySet[Post]:
    tests = []
    for part in conjuncts(node):
        if isinstance(part, Literal):
            tests.append(~_test(part) if part.negated else _test(part))
        else:
            first, *others = (_narrowed(secured, branch).values("id") for branch in part.parts)
            tests.append(Q(id__in=first.union(*others)))
    return secured.filter(*tests)


def _test(literal: Literal) -> Q:
    match literal.condition:
        case OnTopicColumns(test) if "category_id" in test.referenced_base_fields:
            return Q(topic_id__in=Topic.objects.filter(test).values("id"))
        case OnTopicColumns(test):
            return via_relation("topic", test)
        case Tagged(any_of):
            return Q(topic_id__in=TopicTag.objects.filter(any_of).values("topic_id"))
        # Discourse cannot negate this one, and NOT IN would be needlessly slow.
        case TopicHasText(phrases, post_rule) if not literal.negated:
            return Q(topic_id__in=Post.objects.filter(post_rule, TextMatches(phrases)).values("topic_id"))
    return literal.condition.as_q()
