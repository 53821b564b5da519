"""The kinds of record that a host declares, and what each kind's fields may be."""

from dataclasses import dataclass, field
from typing import Any

from postsfilter.extensions.host import Computed, FromModel, HostForum
from postsfilter.models import Category, Group, Member, Mirrored, Post, Tag, Topic
from postsfilter.sources.records import CORE_TYPES

_NOT_DECLARABLE = {"id", "system", "local_fields", "added_tags", "removed_tags"}


@dataclass(frozen=True, eq=False)
class Kind:
    # The record type, as in an archive, and the attribute of a HostForum that declares it.
    name: str
    attribute: str
    model: type[Mirrored]
    required: tuple[str, ...]
    # The fields that hold a list. Their paths may cross a to-many relation.
    lists: tuple[str, ...] = ()
    # The fields that decide who reads what, each with the value that it gets if it cannot be understood.
    private: dict[str, Any] = field(default_factory=dict)
    # Values for undeclared fields, where the archive's default would be too generous.
    defaults: dict[str, Any] = field(default_factory=dict)
    # A small kind is read whole after any change, and may be Computed.
    is_small: bool = False

    @property
    def record_class(self) -> type[Any]:
        return CORE_TYPES[self.name]

    @property
    def field_names(self) -> list[str]:
        names = [name for name in self.record_class.__struct_fields__ if name not in _NOT_DECLARABLE]
        return [*names, "login"] if self.model is Member else names

    def declared_in(self, forum: HostForum) -> FromModel | Computed | None:
        return getattr(forum, self.attribute, None)


MEMBERS = Kind(
    "member", "members", Member, ("username",), private={"admin": False, "moderator": False, "active": False}
)
GROUPS = Kind(
    "group",
    "groups",
    Group,
    ("name", "members"),
    lists=("members",),
    private={"members": [], "visibility": "admins", "whispers": False},
    defaults={"visibility": "admins"},
    is_small=True,
)
CATEGORIES = Kind(
    "category",
    "categories",
    Category,
    ("name",),
    lists=("readers", "writers"),
    private={"readers": [], "writers": []},
    # None cannot be understood, so a category without `readers` is private and the cause is logged.
    defaults={"readers": None, "writers": []},
    is_small=True,
)
TAGS = Kind(
    "tag",
    "tags",
    Tag,
    ("name",),
    lists=("readers", "synonyms", "categories"),
    private={"readers": [], "categories": []},
    is_small=True,
)
TOPICS = Kind("topic", "topics", Topic, ("title", "created_at", "category"), lists=("tags",), private={"listed": False})
POSTS = Kind("post", "posts", Post, ("topic", "created_at", "raw"), private={"hidden": True, "whisper": True})

SMALL_KINDS = (GROUPS, CATEGORIES, TAGS)
KINDS = (MEMBERS, *SMALL_KINDS, TOPICS, POSTS)
