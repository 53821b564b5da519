"""The questions that the empty explorer offers, put so that they have an answer on this forum."""

from dataclasses import dataclass
from datetime import timedelta

from postsfilter.extensions.registry import registry
from postsfilter.language import Query, term
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter

# The first of these groups that the actor sees stands for the staff.
_STAFF_GROUPS = ("staff", "moderators", "admins")
_WEEK = timedelta(days=7)


@dataclass(frozen=True)
class Example:
    label: str
    query: Query
    shows_topics: bool = True


def find_staff(guardian: Guardian) -> Query | None:
    visible = set(guardian.groups().filter(key__in=_STAFF_GROUPS).values_list("key", flat=True))
    return next((term("group", name) for name in _STAFF_GROUPS if name in visible), None)


def list_examples(guardian: Guardian) -> list[Example]:
    staff = find_staff(guardian)
    old_questions = term("post_type", "first") & term("before", "24 hours ago")
    is_open = term("status", "open")
    if staff is None:
        is_alone = term("status", "single_user")
        has_liked_reply = _related("topic_has", term("post_type", "reply") & term("likes", ">0"))
        queues = [
            Example("No reply from anyone", old_questions & is_open & is_alone),
            Example("Waiting for a good answer", old_questions & is_open & ~is_alone & ~has_liked_reply),
        ]
    else:
        unanswered = old_questions & ~_related("topic_has", staff & term("post_type", "reply"))
        queues = [
            Example("Unanswered by staff", unanswered),
            Example("Waiting on us", is_open & _related("topic_last", ~staff)),
        ]
    return [*queues, _newcomers(guardian)]


def _newcomers(guardian: Guardian) -> Example:
    """An archive has nobody new this week, so there the example is about the week of its last post."""
    everything = PostsFilter("", guardian)
    label, start = "This week’s newcomers", "monday"
    latest = everything.page(1, with_bodies=False).posts
    if latest and latest[0].created_at < everything.now - _WEEK:
        last_day = latest[0].created_at.astimezone(everything.timezone).date()
        label, start = "The latest newcomers", (max(last_day, last_day.min + _WEEK) - _WEEK).isoformat()
    return Example(label, term("after", start) & ~_related("author_has", term("before", start)), shows_topics=False)


def _related(key: str, query: Query) -> Query:
    return term(registry.built_in_key(key), query)
