from django.db import models

from postsfilter import conf


class Forum(models.Model):
    """The one forum that this database mirrors."""

    ID = 1

    name = models.TextField(blank=True)
    url = models.TextField(blank=True)
    # The source forum's own setting. Use `requires_login`, which also applies POSTSFILTER_LOGIN_REQUIRED.
    login_required = models.BooleanField(default=False)
    # The id that, in a list of groups, stands for everyone who is logged in. It needs no group row.
    logged_in_group = models.BigIntegerField(null=True, editable=False)
    # The ids of the groups that see drafts. None means staff.
    draft_readers = models.JSONField(null=True, editable=False)
    # Whether an admin needs a group, as anyone does, to read a private category or a draft.
    restricts_admins = models.BooleanField(default=False, editable=False)
    is_demo = models.BooleanField(default=False, editable=False)
    # The source that `sync` keeps this mirror current from. Empty if the forum came from an import.
    live_source = models.TextField(default="", db_default="", editable=False)
    imported_at = models.DateTimeField(null=True, editable=False)
    # The time of the latest event in the last import's source, and when that source was exported, if it says.
    as_of = models.DateTimeField(null=True, editable=False)
    exported_at = models.DateTimeField(null=True, editable=False)
    # The language that the index was stemmed in. Queries use it too, even if the setting has changed since.
    index_language = models.TextField(default=conf.language, editable=False)

    def __str__(self) -> str:
        return self.name or self.url or "an unnamed forum"

    @property
    def requires_login(self) -> bool:
        return self.login_required or conf.get_bool("POSTSFILTER_LOGIN_REQUIRED")

    @classmethod
    def load(cls) -> "Forum":
        return cls.objects.filter(pk=cls.ID).first() or cls(pk=cls.ID)
