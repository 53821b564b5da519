"""The connection to a live Discourse forum, and how far its sync has come. No table here holds the forum's text."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class DiscourseSettings(models.Model):
    """What an admin entered on the Connect page. Read it through `get_connection`, as the environment wins."""

    ID = 1

    url = models.TextField()
    api_username = models.TextField(blank=True)
    uses_data_explorer = models.BooleanField(default=False)
    # The API key and the two shared secrets, encrypted with the site's secret key.
    secrets = models.TextField()

    class Meta:
        verbose_name_plural = "Discourse settings"

    def __str__(self) -> str:
        return self.url


class LoginNonce(models.Model):
    """A login through the forum that has begun. The row is deleted when the forum's answer is used."""

    nonce = models.TextField(unique=True)
    # A digest of the cookie of the browser that began, and of the forum that it was sent to.
    binding = models.TextField()
    next_url = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"a login begun at {self.created_at}"


class ForumLogin(models.Model):
    """Marks a login that has been entered through the forum. It has no rights but those of a member of the forum."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # The forum's id of the user who entered it.
    external_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"the login of the forum's user {self.external_id}"


class DiscourseRequest(models.Model):
    """A request of the last minute, so that all processes share one budget."""

    at = models.DateTimeField(db_index=True)
    # Such a row is no request: the forum has asked for none until `at`.
    is_pause = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"a request at {self.at}"


class SyncState(models.Model):
    ID = 1

    url = models.TextField()
    is_public_only = models.BooleanField(default=False)
    # A digest of the last key that was seen to be an admin's.
    verified_key = models.TextField(blank=True)
    # The few site settings that decide how a topic or group is read.
    settings = models.JSONField(default=dict)
    # The categories whose topics the forum leaves out of its main list.
    unlisted_category_ids = models.JSONField(default=list)

    started_at = models.DateTimeField(default=timezone.now)
    # When the first load ended. Until then, the mirror is incomplete.
    loaded_at = models.DateTimeField(null=True)
    # When the last quick pass, and the last reading of the permissions, began. Only those that succeeded count.
    current_at = models.DateTimeField(null=True)
    permissions_at = models.DateTimeField(null=True)
    # When the admins were told that the permissions are stale. It is cleared once they are current again.
    warned_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    # The quick pass has dealt with every post id, and every bump of a topic, up to these.
    last_post_id = models.BigIntegerField(default=0)
    last_bumped_at = models.DateTimeField(null=True)
    # The position of each walk through the forum, by name.
    walks = models.JSONField(default=dict)
    # The sweep has spent the requests that it earned up to this time.
    swept_until = models.DateTimeField(default=timezone.now)
    # The progress of a first load.
    stage = models.TextField(blank=True)
    fraction_done = models.FloatField(default=0)
    seconds_left = models.FloatField(null=True)

    def __str__(self) -> str:
        return f"the sync with {self.url}"


class Sighting(models.Model):
    """When the forum last showed a topic, member or other object."""

    kind = models.TextField()
    object_id = models.BigIntegerField()
    seen_at = models.DateTimeField()
    # An answer that was asked for before this time is older than what the mirror holds, and is not applied.
    fresh_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "object_id"], name="pf_sighting_once")]
        indexes = [models.Index(fields=["kind", "fresh_at"], name="pf_sighting_fresh")]

    def __str__(self) -> str:
        return f"{self.kind} {self.object_id}"


class RemoteTopic(models.Model):
    """A topic's counters on the forum. If the mirror's posts do not add up to them, the topic is read again."""

    id = models.BigIntegerField(primary_key=True)
    post_count = models.BigIntegerField(default=0)
    like_count = models.BigIntegerField(default=0)
    highest_number = models.BigIntegerField(default=0)
    # By how much the counters exceeded the mirror's when it was last complete, as they also count what is not mirrored.
    # None if the posts came in bulk, and no counter has been compared with them yet.
    extra_posts = models.BigIntegerField(null=True, default=0)
    extra_likes = models.BigIntegerField(default=0)
    # Any post number up to this one that the mirror lacks is a notice, or is deleted.
    read_through = models.BigIntegerField(default=0)
    # A digest of the list's fields that plugins read.
    plugin_fields = models.TextField(blank=True)
    # False for a topic that exists although the lists leave it out, such as the one that describes a category.
    is_in_lists = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"topic {self.pk} on the forum"


class PendingRead(models.Model):
    """Something to fetch from the forum."""

    class Kind(models.TextChoices):
        CATEGORY = "category"
        MEMBER = "member"
        TAG_LIST = "tag_list"
        TAG = "tag"
        TOPIC = "topic"

    kind = models.TextField(choices=Kind.choices)
    object_id = models.BigIntegerField()
    # A post of the topic that must be among those read, or 0.
    post_id = models.BigIntegerField(default=0)
    # A webhook asked for it, so it does not wait for the next pass.
    is_urgent = models.BooleanField(default=False)
    queued_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    failures = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "object_id", "post_id"], name="pf_pending_read_once")]
        indexes = [models.Index(fields=["-is_urgent", "kind", "-object_id"], name="pf_pending_read_order")]

    def __str__(self) -> str:
        return f"{self.kind} {self.object_id}"
