"""A filter may put an iterator in its `Q`, as Django allows."""

import pytest
from django.db.models import Q

from postsfilter import Guardian, PostsFilter
from postsfilter.plugins import OnTopic, parse_integer
from postsfilter.testing import make_post, temporary_registration


@pytest.mark.django_db
@pytest.mark.parametrize("wrap", [Q, OnTopic])
def test_an_iterator_serves_every_query(wrap):
    post = make_post("Hello")
    with temporary_registration() as registry:
        registry.add_filter("ids", lambda values, _: wrap(Q(pk__in=map(parse_integer, values))))
        posts_filter = PostsFilter(f"ids:{post.pk},{post.topic_id}", Guardian())
        assert [posts_filter.count(), posts_filter.count(), len(posts_filter.page().posts)] == [1, 1, 1]
        assert PostsFilter("ids:x", Guardian()).invalid_filters == ["ids:x"]
