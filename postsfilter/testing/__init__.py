"""For testing a plugin: shorthands for the factories, temporary registration, and a check of a filter's logic."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

from postsfilter.extensions import registry
from postsfilter.extensions.registry import Registry
from postsfilter.models import Category, Group, Member, Post, Tag, Topic
from postsfilter.testing import factories
from postsfilter.testing.laws import assert_filter_obeys_laws

__all__ = [
    "assert_filter_obeys_laws",
    "make_category",
    "make_group",
    "make_member",
    "make_post",
    "make_tag",
    "make_topic",
    "temporary_registration",
]


def make_member(username: str | None = None, **fields: Any) -> Member:
    return factories.MemberFactory.create(**_if_set(username=username), **fields)


def make_group(name: str | None = None, members: Iterable[Member] = (), **fields: Any) -> Group:
    return factories.GroupFactory.create(members=members, **_if_set(name=name), **fields)


def make_category(name: str | None = None, **fields: Any) -> Category:
    return factories.CategoryFactory.create(**_if_set(name=name), **fields)


def make_tag(name: str | None = None, **fields: Any) -> Tag:
    return factories.TagFactory.create(**_if_set(name=name), **fields)


def make_topic(title: str = "A topic", tags: Iterable[Tag | str] = (), **fields: Any) -> Topic:
    return factories.TopicFactory.create(title=title, tags=tags, **fields)


def make_post(raw: str = "Some text", topic: Topic | None = None, **fields: Any) -> Post:
    return factories.PostFactory.create(raw=raw, **_if_set(topic=topic), **fields)


def temporary_registration() -> AbstractContextManager[Registry]:
    """Gives the registry. Whatever is added to it inside the `with` block is removed afterwards."""
    return registry.temporarily()


def _if_set(**fields: Any) -> dict[str, Any]:
    """Leaves empty arguments out, so that the factory's defaults apply."""
    return {name: value for name, value in fields.items() if value}
