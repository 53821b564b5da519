"""The change log's tables. Write and read them through `postsfilter.changes`."""

from uuid import uuid4

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone


class Event(models.Model):
    """One change to the forum. It has no foreign keys, so that it outlives the rows that it names.

    No guardian filters events, and they hold earlier text. They are for trusted code only.
    """

    # The event's place in the order of commits. On PostgreSQL it is None until `assign_positions` has run.
    position = models.BigIntegerField(null=True, unique=True)
    # The same for all the events of one write.
    transaction = models.CharField(max_length=32)
    type = models.TextField()
    topic_id = models.BigIntegerField(null=True)
    post_id = models.BigIntegerField(null=True)
    # The id of the member, tag or category that changed.
    subject_id = models.BigIntegerField(null=True)
    # The username, at that time, and the id of the member who made the change. An import has neither.
    actor = models.TextField(blank=True)
    actor_id = models.BigIntegerField(null=True)
    origin = models.TextField()
    # The ids of the workflows whose runs led to the change, the one that made it last. None if no workflow did.
    chain = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # The columns that changed, by attribute name.
    before = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    after = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    class Meta:
        indexes = [
            models.Index(fields=["transaction", "id"], name="pf_event_transaction"),
            models.Index(fields=["type", "position"], name="pf_event_type"),
            models.Index(fields=["post_id"], condition=models.Q(post_id__isnull=False), name="pf_event_post"),
            models.Index(fields=["topic_id"], condition=models.Q(post_id__isnull=True), name="pf_event_topic"),
        ]

    def __str__(self) -> str:
        return f"{self.type} at position {self.position}"


class ChangeLog(models.Model):
    """The state of the change log, which holds the positions above `pruned_through` and up to `last_position`."""

    ID = 1

    last_position = models.BigIntegerField(default=0)
    pruned_through = models.BigIntegerField(default=0)
    # Positions start again after a flush. This then changes, so that a position kept elsewhere can be refused.
    epoch = models.UUIDField(default=uuid4)

    def __str__(self) -> str:
        return f"the change log, at position {self.last_position}"

    @classmethod
    def load(cls) -> "ChangeLog":
        return cls.objects.get_or_create(pk=cls.ID)[0]


class ConsumerCursor(models.Model):
    """The position through which a consumer has handled the log."""

    name = models.TextField(unique=True)
    position = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.name} at position {self.position}"
