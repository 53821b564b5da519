from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from postsfilter.models.base import Mirrored, Named


class Member(Mirrored, Named):
    """An author. A login acts as a member only through `user`, never through a matching name."""

    NAME_FIELD = "username"

    username = models.TextField()
    name = models.TextField(blank=True)
    admin = models.BooleanField(default=False)
    moderator = models.BooleanField(default=False)
    system = models.BooleanField(default=False, editable=False)
    active = models.BooleanField(default=True, editable=False)
    suspended_till = models.DateTimeField(null=True, editable=False)
    # None if the source has no trust levels. It grants nothing.
    trust_level = models.SmallIntegerField(null=True, editable=False)
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="postsfilter_member"
    )
    # When `user` was linked. That login does not own what the member had before then. None if unknown.
    linked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=models.Q(system=True), name="pf_member_system"),
            models.Index(fields=["trust_level"], name="pf_member_trust"),
        ]

    @property
    def is_suspended(self) -> bool:
        """Whether the member is deactivated or currently suspended."""
        return not self.active or (self.suspended_till is not None and self.suspended_till > timezone.now())


class Group(Mirrored, Named):
    class Visibility(models.TextChoices):
        EVERYONE = "everyone"
        LOGGED_IN = "logged_in"
        MEMBERS = "members"
        STAFF = "staff"
        ADMINS = "admins"
        # For a group that only carries permissions: no query can name it.
        NOBODY = "nobody"

    name = models.TextField()
    visibility = models.TextField(choices=Visibility.choices, default=Visibility.EVERYONE)
    whispers = models.BooleanField(default=False)
    members: "models.ManyToManyField[Member, Membership]" = models.ManyToManyField(
        Member, through="Membership", related_name="groups"
    )


class Membership(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, db_index=False)
    member = models.ForeignKey(Member, models.CASCADE)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "member"], name="pf_membership_once")]

    def __str__(self) -> str:
        return f"{self.member} in {self.group}"

    def clean(self) -> None:
        if self.member_id is not None and self.member.imported and self.group.imported:
            raise ValidationError("The next import would undo this. Add the member to the group on the forum itself.")
