import pytest

from postsfilter import Guardian
from postsfilter.models import Post, Topic
from postsfilter.testing.factories import PostFactory

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("scope", "named"), [(Topic.objects.all(), "one of postsfilter.Topic"), ([1], "list")])
def test_a_scope_must_be_of_posts(scope, named):
    with pytest.raises(TypeError, match=f"scope must be a queryset of postsfilter.Post, not {named}"):
        Guardian().posts(scope)


def test_a_manager_is_a_scope():
    first, second = PostFactory(), PostFactory()
    assert (set(Guardian().posts(Post.objects)), set(Guardian().posts(first.topic.posts))) == ({first, second}, {first})
