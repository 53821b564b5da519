"""The fields that are read from Discourse's answers. No other field is kept, so no e-mail address can be stored.

A field that guards something has no default: an answer without it is refused, rather than read as public.
"""

from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from postsfilter.discourse.errors import Unavailable

Shape = TypeVar("Shape")

# As many post ids as keep a URL below the 8 KB that nginx allows by default.
IDS_PER_REQUEST = 250

_LIKE = 2


def parse(data: Any, shape: type[Shape], *keys: str) -> Shape:
    """Check the part of an answer that `keys` lead to."""
    try:
        return msgspec.convert(part(data, *keys), shape)
    except msgspec.ValidationError as error:
        raise Unavailable(f"Discourse's answer does not have the expected form: {error}.") from None


def part(data: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(data, dict) or key not in data:
            raise Unavailable(f"Discourse's answer does not have the expected form: it lacks `{key}`.")
        data = data[key]
    return data


class Person(Struct):
    id: int
    username: str
    name: str | None = None
    # Absent from a group's list.
    trust_level: int | None = None


class User(Person, kw_only=True):
    admin: bool
    moderator: bool | None
    active: bool
    staged: bool = False
    suspended_till: str | None = None


class Named(Struct):
    name: str


class Identified(Struct):
    id: int


class Group(Struct):
    id: int
    name: str
    visibility_level: int
    automatic: bool = False
    members_visibility_level: int = 0
    user_count: int | None = None


class GroupMember(Person):
    added_at: datetime | None = None


class Grant(Struct):
    permission_type: int
    group_name: str
    group_id: int | None = None


class Category(Struct):
    id: int
    name: str
    read_restricted: bool
    slug: str | None = None
    parent_category_id: int | None = None
    notification_level: int | None = None
    has_children: bool | None = None
    subcategory_list: "list[Category]" = []
    group_permissions: list[Grant] | None = None


class Tag(Struct):
    # A number, or in older versions the name.
    id: int | str
    text: str
    pm_only: bool = False


class TagHolder(Struct):
    tags: list[Tag] = []


class TagList(Struct):
    tags: list[Tag]
    extras: dict[str, list[TagHolder] | None] = {}


class TagGroup(Struct):
    name: str
    permissions: dict[str, int]
    tags: list[Named | str] = []
    tag_names: list[str] = []

    @property
    def names(self) -> list[str]:
        return tag_names(self.tags) + self.tag_names


class TagInfo(Struct):
    name: str
    synonyms: list[Tag] = []
    tag_group_names: list[str] | None = None
    category_ids: list[int] = []
    category_restricted: bool = False


class Poster(Struct):
    user_id: int | None = None


class Topic(Struct):
    id: int
    title: str
    created_at: datetime
    archetype: str
    category_id: int | None
    visible: bool
    closed: bool
    archived: bool
    posts_count: int
    highest_post_number: int | None = None
    like_count: int = 0
    views: int | None = None
    slug: str | None = None
    # Absent if tagging is off.
    tags: list[Named | str] | None = None
    # Only in a list.
    bumped_at: datetime | None = None
    pinned: bool = False
    pinned_globally: bool = False
    posters: list[Poster] = []
    # Only in a topic's own answer.
    user_id: int | None = None
    deleted_at: datetime | None = None
    is_shared_draft: bool = False


class Action(Struct):
    id: int
    count: int = 0


class Post(Struct):
    id: int
    topic_id: int
    post_number: int
    post_type: int
    created_at: datetime
    updated_at: datetime
    hidden: bool
    version: int = 1
    raw: str | None = None
    cooked: str | None = None
    user_id: int | None = None
    username: str | None = None
    name: str | None = None
    trust_level: int | None = None
    action_code: str | None = None
    deleted_at: datetime | None = None
    reply_to_post_number: int | None = None
    score: float | None = None
    actions_summary: list[Action] = []
    # Only in /posts.json.
    category_id: int | None = None

    @property
    def like_count(self) -> int:
        return max(sum(action.count for action in self.actions_summary if action.id == _LIKE), 0)


def tag_names(tags: list[Named | str]) -> list[str]:
    return [tag if isinstance(tag, str) else tag.name for tag in tags]
