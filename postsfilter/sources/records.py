"""The records that every source is converted to. They are also the archive's lines, field for field."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from postsfilter.language.limits import MAX_INTEGER

FORMAT = 1
MAX_POST_CHARACTERS = 5_000_000

# Half the range, which leaves room for the ids and numbers of local rows.
_MAX_ID = MAX_INTEGER // 2
Id = Annotated[int, Meta(ge=-_MAX_ID, le=_MAX_ID)]
Number = Annotated[int, Meta(ge=1, le=_MAX_ID)]
Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
Level = Annotated[int, Meta(ge=0, le=10_000)]
Score = Annotated[float, Meta(ge=-1e300, le=1e300)]
Name = Annotated[str, Meta(min_length=1, max_length=500)]
Line = Annotated[str, Meta(max_length=10_000)]
Body = Annotated[str, Meta(max_length=MAX_POST_CHARACTERS)]


class ForumRecord(Struct, omit_defaults=True):
    format: int
    name: Line = ""
    url: Line = ""
    login_required: bool = False
    logged_in_group: Id | None = None
    draft_readers: list[Id] | None = None
    restricts_admins: bool = False
    demo: bool = False
    as_of: datetime | None = None
    exported_at: datetime | None = None
    # Promises an `end` record, so that a file that is cut off between two lines is noticed.
    has_end: bool = False


# The fields of a ForumRecord that say who may read what. The Forum model has fields of the same names.
FORUM_PERMISSIONS = ("login_required", "logged_in_group", "draft_readers", "restricts_admins")


class MemberRecord(Struct, omit_defaults=True):
    id: Id
    username: Name
    name: Line = ""
    admin: bool = False
    moderator: bool = False
    system: bool = False
    deleted: bool = False
    active: bool = True
    suspended_till: datetime | None = None
    trust_level: Level | None = None


class GroupRecord(Struct, omit_defaults=True):
    id: Id
    name: Name
    members: list[Id] = []
    visibility: str = "everyone"
    whispers: bool = False
    deleted: bool = False


class CategoryRecord(Struct, omit_defaults=True):
    id: Id
    name: Name
    slug: Line = ""
    parent: Id | None = None
    readers: list[Id] | None = None
    writers: list[Id] | None = None
    deleted: bool = False


class TagRecord(Struct, omit_defaults=True):
    id: Id
    name: Name
    readers: list[Id] | None = None
    synonyms: list[Name] = []
    deleted: bool = False
    categories: list[Id] | None = None


class TopicRecord(Struct, omit_defaults=True):
    id: Id
    title: Line
    created_at: datetime
    slug: Line = ""
    category: Id | None = None
    author: Id | None = None
    kind: str = "regular"
    closed: bool = False
    archived: bool = False
    close_reason: str | None = None
    listed: bool = True
    deleted: bool = False
    tags: list[Id] = []
    local_fields: list[Name] = []
    added_tags: list[Id] = []
    removed_tags: list[Id] = []
    view_count: Count | None = None


class PostRecord(Struct, omit_defaults=True):
    id: Id
    topic: Id
    number: Number
    created_at: datetime
    raw: Body
    author: Id | None = None
    updated_at: datetime | None = None
    cooked: str | None = None
    whisper: bool = False
    hidden: bool = False
    deleted: bool = False
    like_count: Count = 0
    score: Score = 0.0
    reply_to: Id | None = None
    local_fields: list[Name] = []
    # None leaves it as it is, because most sources cannot know that a workflow delivered the post.
    automated: bool | None = None


class DeletionRecord(Struct):
    """All that a partial import needs of a deleted record, of any type."""

    id: Id


class EndRecord(Struct):
    pass


CORE_TYPES: dict[str, type[Any]] = {
    "forum": ForumRecord,
    "member": MemberRecord,
    "group": GroupRecord,
    "category": CategoryRecord,
    "tag": TagRecord,
    "topic": TopicRecord,
    "post": PostRecord,
    "end": EndRecord,
}
