"""`Guardian`: every read of the forum goes through one, and gets only what its actor may see."""

import copy
import logging
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from postsfilter.errors import NotAllowed, NotFound, UnknownActor
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.language.names import UNSTORABLE_CHARACTERS, fold
from postsfilter.language.problems import quote
from postsfilter.models import Group, Member, Post, SavedFilter, Tag, Topic
from postsfilter.permissions import querysets
from postsfilter.permissions.categories import CategoryTree
from postsfilter.permissions.rules import Access, Identity

logger = logging.getLogger(__name__)

BUILT_IN_ACTORS = ("anonymous", "logged_in", "system")

ModelT = TypeVar("ModelT", bound=Model)


class Guardian:
    """An actor, and what they may see. `Guardian()` is anonymous; `Guardian(request.user)` is that login.

    Permissions are read afresh at every call, so a long-lived guardian loses a permission as soon as it is withdrawn.
    `snapshot()` reads them once, for one request.
    """

    def __init__(self, user: Any = None) -> None:
        if isinstance(user, Member):
            self._identity = Identity(member_id=user.pk)
        elif user is None or hasattr(user, "is_authenticated"):
            self._identity = Identity(user=user)
        else:
            raise TypeError("Guardian takes a Django user or a Member. For a name, use Guardian.for_username.")
        self._cached_access: Access | None = None

    @classmethod
    def for_username(cls, name: str) -> "Guardian":
        """The guardian of the built-in actor or member with this name. A leading @ always means the member."""
        if fold(name) in BUILT_IN_ACTORS:
            guardian = cls()
            guardian._identity = Identity(built_in=fold(name))
            return guardian
        for username in () if UNSTORABLE_CHARACTERS.search(name) else (name.removeprefix("@"), name):
            members = list(Member.objects.filter(key=fold(username), deleted=False))
            if len(members) > 1:
                members = [member for member in members if member.username == username]
            if len(members) == 1:
                return cls(members[0])
        raise UnknownActor(f"No member is called {quote(name)}. The built-in actors are {', '.join(BUILT_IN_ACTORS)}.")

    def __str__(self) -> str:
        if self._identity.built_in:
            return self._identity.built_in
        if member := self.member:
            return f"@{member.username}"
        return f"login {self._identity.user.pk}" if self.is_logged_in else "anonymous"

    def snapshot(self) -> "Guardian":
        """The same actor, with permissions that are read once and then cached."""
        return self if self._cached_access else self._copy(Access(self._identity))

    def without_snapshot(self) -> "Guardian":
        """The same actor, with permissions that are read afresh even if this guardian is a snapshot."""
        return self._copy(None)

    def _copy(self, cached_access: Access | None) -> "Guardian":
        guardian = copy.copy(self)
        guardian._cached_access = cached_access
        return guardian

    @property
    def access(self) -> Access:
        return self._cached_access or Access(self._identity)

    @property
    def member(self) -> Member | None:
        return self.access.member

    @property
    def is_logged_in(self) -> bool:
        return self.access.is_logged_in

    @property
    def is_staff(self) -> bool:
        return self.access.is_staff

    @property
    def is_admin(self) -> bool:
        return self.access.is_admin

    def posts(self, scope: QuerySet[Post] | None = None) -> QuerySet[Post]:
        """The posts that the actor may see. Each must pass the post rule, and its topic the topic rule."""
        return querysets.visible_posts(self.access, scope)

    def deleted_posts(self) -> QuerySet[Post]:
        """The posts that the actor would see if they, or their topics, were not deleted. Show only their ids."""
        access = self.access
        posts = Post.objects.filter(Q(deleted=True) | Q(topic__deleted=True), access.post_audience_rule())
        topics = Topic.objects.filter(access.topic_audience_rule(), pk=OuterRef("topic_id"))
        return posts.none() if access.is_locked_out else posts.filter(Exists(topics))

    def topics(self) -> QuerySet[Topic]:
        return querysets.visible_topics(self.access)

    def categories(self) -> CategoryTree:
        return self.access.categories

    def tags(self) -> QuerySet[Tag]:
        """The tags whose names the actor may learn. Except for an admin, each is on a topic that the actor sees."""
        return Tag.objects.filter(self.access.tag_rule())

    def readable_tags(self) -> QuerySet[Tag]:
        """A faster `tags()` that includes tags used only on private topics. Always narrow it to visible topics."""
        return Tag.objects.filter(self.access.readable_tag_rule())

    def members(self) -> QuerySet[Member]:
        return Member.objects.filter(self.access.member_rule())

    def groups(self) -> QuerySet[Group]:
        return Group.objects.filter(self.access.group_rule())

    def saved_filters(self) -> QuerySet[SavedFilter]:
        return SavedFilter.objects.filter(self.access.saved_filter_rule())

    def get_post(self, post_id: int) -> Post:
        return self.get(self.posts(), post_id)

    def get_topic(self, topic_id: int) -> Topic:
        return self.get(self.topics(), topic_id)

    def get(self, visible: QuerySet[ModelT], row_id: int) -> ModelT:
        """Get one row of `visible`. A hidden row raises the same `NotFound` as a missing one, so it stays secret."""
        is_id = isinstance(row_id, int) and abs(row_id) <= MAX_INTEGER
        row = visible.filter(pk=row_id).first() if is_id else None
        if row is None:
            raise self.not_found(str(visible.model._meta.verbose_name), row_id)
        return row

    def not_found(self, kind: str, identifier: object) -> NotFound:
        logger.debug("Refused %s %r to %s: it is missing, hidden or excluded.", kind, identifier, self)
        return NotFound(f"{kind.capitalize()} not found.")


def permission_denied(guardian: Guardian, reason: str) -> NotAllowed:
    logger.debug("Refused to %s: %s", guardian, reason)
    return NotAllowed(reason)
