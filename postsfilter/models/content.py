from typing import Any
from urllib.parse import quote

from django.db import models
from django.utils import timezone

from postsfilter.content.links import site_root
from postsfilter.models.base import Mirrored
from postsfilter.models.people import Member
from postsfilter.models.taxonomy import Category, Tag

_NOT_DELETED = models.Q(deleted=False)
# With these in an index, the planner can filter and sort posts without reading their long rows.
_COVERING_FIELDS = ("number", "like_count", "updated_at", "whisper", "hidden", "deleted")
WHISPER_OR_HIDDEN = models.Q(whisper=True) | models.Q(hidden=True)


class Content(Mirrored):
    created_at = models.DateTimeField(default=timezone.now)
    # Fields of an imported row that were changed here, and that imports therefore leave alone.
    local_fields = models.JSONField(null=True, editable=False)

    class Meta:
        abstract = True


class Topic(Content):
    class Kind(models.TextChoices):
        REGULAR = "regular"
        DRAFT = "draft"
        MESSAGE = "message"

    class CloseReason(models.TextChoices):
        COMPLETED = "completed"
        NOT_PLANNED = "not_planned"
        DUPLICATE = "duplicate"
        REOPENED = "reopened"

    PLANNER_FIELDS = ("open_post_count", "first_activity_at", "last_activity_at", "last_edit_at", "most_likes")
    COUNTERS = ("reply_count", "participant_count", "total_likes", *PLANNER_FIELDS)
    # In `local_fields`, this and the id of the source's category mark a topic that was moved here.
    MOVED_FROM = "moved_from:"

    title = models.TextField()
    slug = models.TextField()
    category = models.ForeignKey(Category, models.PROTECT, null=True, related_name="topics", db_index=False)
    author = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="topics")
    kind = models.TextField(choices=Kind.choices, default=Kind.REGULAR)
    closed = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    close_reason = models.TextField(choices=CloseReason.choices, null=True)
    listed = models.BooleanField(default=True)
    tags: "models.ManyToManyField[Tag, TopicTag]" = models.ManyToManyField(
        Tag, through="TopicTag", related_name="topics"
    )
    # None if the source does not say. It changes all the time, so no event reports it.
    view_count = models.BigIntegerField(null=True, editable=False)
    # db/counters.py keeps these up to date.
    reply_count = models.IntegerField(default=0, editable=False)
    participant_count = models.IntegerField(default=0, editable=False)
    total_likes = models.BigIntegerField(default=0, editable=False)
    # The rest serve the planner, and db/triggers.py guards them. This counts posts that are not deleted, hidden or
    # whispers, and is None while that number is unknown.
    open_post_count = models.IntegerField(null=True, editable=False)
    # Bounds on the dates and likes of the topic's posts. They include whispers, so they must never be shown.
    first_activity_at = models.DateTimeField(default=timezone.now, editable=False)
    last_activity_at = models.DateTimeField(default=timezone.now, editable=False)
    last_edit_at = models.DateTimeField(default=timezone.now, editable=False)
    most_likes = models.BigIntegerField(default=0, editable=False)

    class Meta:
        indexes = [
            models.Index(fields=["category", "last_activity_at"], name="pf_topic_category"),
            models.Index(fields=["created_at", "id"], name="pf_topic_created"),
            models.Index(fields=["imported"], condition=models.Q(view_count=None), name="pf_topic_no_views"),
        ]

    def __str__(self) -> str:
        return self.title

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Leave the counters out of an update, so that an instance loaded before a reply cannot restore old ones."""
        is_update = self.pk is not None and not self._state.adding and not kwargs.get("force_insert")
        if is_update and kwargs.get("update_fields") is None:
            names = (field.name for field in self._meta.concrete_fields if not field.primary_key)
            kwargs["update_fields"] = [name for name in names if name not in self.COUNTERS]
        super().save(*args, **kwargs)


class TopicTag(models.Model):
    topic = models.ForeignKey(Topic, models.CASCADE, db_index=False)
    tag = models.ForeignKey(Tag, models.CASCADE, db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "tag"], name="pf_topic_tag_once")]
        indexes = [models.Index(fields=["tag", "topic"], name="pf_tag_topics")]

    def __str__(self) -> str:
        return f"{self.tag} on {self.topic}"


class TagChange(models.Model):
    """A tag added to or removed from an imported topic here. Imports apply it on top of the source."""

    topic = models.ForeignKey(Topic, models.CASCADE, db_index=False)
    tag = models.ForeignKey(Tag, models.CASCADE)
    added = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "tag"], name="pf_tag_change_once")]

    def __str__(self) -> str:
        return f"{'+' if self.added else '-'}{self.tag} on {self.topic}"


class Post(Content):
    BODY_FIELDS = ("raw", "cooked")

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="posts", db_index=False)
    number = models.BigIntegerField()
    author = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="posts", db_index=False)
    updated_at = models.DateTimeField(default=timezone.now)
    whisper = models.BooleanField(default=False)
    hidden = models.BooleanField(default=False)
    like_count = models.BigIntegerField(default=0)
    score = models.FloatField(default=0)
    reply_to = models.BigIntegerField(null=True)
    # These come last, so that SQLite can read the other columns without skipping over the long ones.
    raw = models.TextField()
    cooked = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "number"], name="pf_post_number_once")]
        indexes = [
            models.Index(fields=["created_at", "id"], condition=_NOT_DELETED, name="pf_post_created"),
            models.Index(fields=["updated_at", "id"], condition=_NOT_DELETED, name="pf_post_updated"),
            models.Index(fields=["like_count", "created_at", "id"], condition=_NOT_DELETED, name="pf_post_likes"),
            models.Index(fields=["topic", "created_at", "id", "author", *_COVERING_FIELDS], name="pf_post_topic"),
            models.Index(fields=["author", "created_at", "id", "topic", *_COVERING_FIELDS], name="pf_post_author"),
            models.Index(
                fields=["whisper", "hidden", "author", "topic", "deleted"],
                condition=_NOT_DELETED & WHISPER_OR_HIDDEN,
                name="pf_post_withheld",
            ),
            models.Index(
                fields=["topic", "reply_to"],
                condition=models.Q(reply_to__isnull=False),
                name="pf_post_replies",
            ),
        ]

    def __str__(self) -> str:
        return f"post {self.number} of topic {self.topic_id}"

    @property
    def url(self) -> str:
        return site_root() + self.forum_path

    @property
    def forum_path(self) -> str:
        # Discourse may store a slug percent-encoded already.
        return f"/t/{quote(self.topic.slug, safe='%')}/{self.topic_id}/{self.number}"


class AutomatedPost(models.Model):
    """Says that a workflow made the post. Few posts have a row, so a search can start from this table."""

    # A post that is delivered to Discourse ends in a comment, which has this start and then a key.
    MARKER_START = "<!-- postsfilter:"

    post = models.OneToOneField(Post, models.CASCADE, primary_key=True, related_name="+")
    # That key. It is unique, so that a later copy of the post is never taken for it.
    marker = models.CharField(max_length=32, null=True, unique=True)
    # As for an event. None if a source has only said that the post is automated.
    chain = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"the automated post {self.post_id}"
