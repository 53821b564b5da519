from django.db import models

from postsfilter import conf


class Forum(models.Model):
    """The one forum that this database mirrors."""

    ID = 1

    name = models.TextField(blank=True)
    url = models.TextField(blank=True)
    # As the source has it. Read `requires_login`.
    login_required = models.BooleanField(default=False)
    # The id that, in a list of groups, stands for everyone who is logged in. It needs no group row.
    logged_in_group = models.BigIntegerField(null=True, editable=False)
    # The groups that see drafts. None is staff.
    draft_readers = models.JSONField(null=True, editable=False)
    # Whether an admin needs a group, as anyone does, to read a private category or a draft.
    restricts_admins = models.BooleanField(default=False, editable=False)
    is_demo = models.BooleanField(default=False, editable=False)
    imported_at = models.DateTimeField(null=True, editable=False)
    # How recent the last source was: its latest event, and when it was written, where it says.
    as_of = models.DateTimeField(null=True, editable=False)
    exported_at = models.DateTimeField(null=True, editable=False)
    # Queries are stemmed as the index was, whatever the setting has become since.
    index_language = models.TextField(default=conf.language, editable=False)

    def __str__(self) -> str:
        return self.name or self.url or "an unnamed forum"

    @property
    def requires_login(self) -> bool:
        return self.login_required or conf.flag("POSTSFILTER_LOGIN_REQUIRED")

    @classmethod
    def load(cls) -> "Forum":
        return cls.objects.filter(pk=cls.ID).first() or cls(pk=cls.ID)
