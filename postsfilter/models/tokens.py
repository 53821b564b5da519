from django.conf import settings
from django.db import models
from django.utils import timezone

from postsfilter.models.people import Member


class ApiToken(models.Model):
    """An API key that acts as a login, a member or a built-in actor. Only its hash and first characters are stored."""

    label = models.TextField(blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    key_start = models.TextField(editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="postsfilter_tokens")
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="tokens")
    built_in = models.TextField(blank=True)
    # None means every scope, also those of later releases.
    scopes = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.key_start}…"

    @property
    def acts_as(self) -> str:
        return self.built_in or (f"@{self.member}" if self.member else f"login {self.user}")

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    def has_scope(self, scope: str) -> bool:
        return self.scopes is None or scope in self.scopes
