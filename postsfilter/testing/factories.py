"""factory-boy factories for the forum's models. They skip permission checks, but keep counters and the index true."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Max
from django.utils import timezone
from factory.declarations import LazyAttribute, LazyFunction, SelfAttribute, Sequence, SubFactory
from factory.django import DjangoModelFactory

from postsfilter.content import cook
from postsfilter.content.validation import topic_slug
from postsfilter.db import counters
from postsfilter.language import fold
from postsfilter.models import Category, Group, Member, Post, SavedFilter, Tag, Topic
from postsfilter.text import index

__all__ = [
    "CategoryFactory",
    "GroupFactory",
    "MemberFactory",
    "PostFactory",
    "SavedFilterFactory",
    "TagFactory",
    "TopicFactory",
]


class MemberFactory(DjangoModelFactory[Member]):
    class Meta:
        model = Member

    username = Sequence(lambda number: f"member{number + 1}")


class GroupFactory(DjangoModelFactory[Group]):
    """Also takes `members`."""

    class Meta:
        model = Group

    name = Sequence(lambda number: f"group{number + 1}")

    @classmethod
    def _create(cls, model_class: type[Group], *args: Any, members: Iterable[Member] = (), **fields: Any) -> Group:
        group = model_class.objects.create(**fields)
        group.members.set(members)
        return group


class CategoryFactory(DjangoModelFactory[Category]):
    class Meta:
        model = Category

    name = Sequence(lambda number: f"category{number + 1}")
    slug = LazyAttribute(lambda category: topic_slug(category.name))


class TagFactory(DjangoModelFactory[Tag]):
    class Meta:
        model = Tag

    name = Sequence(lambda number: f"tag{number + 1}")


class TopicFactory(DjangoModelFactory[Topic]):
    """A topic with no post yet. Also takes `tags`, as rows or names; a name that no tag has creates one."""

    class Meta:
        model = Topic

    title = "A topic"
    slug = LazyAttribute(lambda topic: topic_slug(topic.title))

    @classmethod
    def _create(cls, model_class: type[Topic], *args: Any, tags: Iterable[Tag | str] = (), **fields: Any) -> Topic:
        topic = model_class.objects.create(**fields)
        for tag in tags:
            if isinstance(tag, str):
                tag = Tag.objects.filter(key=fold(tag)).first() or TagFactory.create(name=tag)
            topic.tags.add(tag)
        return topic


class PostFactory(DjangoModelFactory[Post]):
    """The next post of `topic`, or the first post of a new topic."""

    class Meta:
        model = Post

    topic = SubFactory(TopicFactory)
    raw = "Some text"
    cooked = LazyAttribute(lambda post: cook(post.raw))
    created_at = LazyFunction(timezone.now)
    updated_at = SelfAttribute("created_at")

    @classmethod
    def _create(cls, model_class: type[Post], *args: Any, **fields: Any) -> Post:
        last_number = fields["topic"].posts.aggregate(last=Max("number", default=0))["last"]
        post = model_class.objects.create(**{"number": last_number + 1} | fields)
        index.refresh([post.pk])
        counters.refresh([post.topic_id])
        return post


class SavedFilterFactory(DjangoModelFactory[SavedFilter]):
    class Meta:
        model = SavedFilter

    name = Sequence(lambda number: f"filter{number + 1}")
    owner = SubFactory(MemberFactory)
