from django.db import models

from postsfilter import conf


class Forum(models.Model):
    """The one forum that this database mirrors."""

    ID = 1

    name = models.TextField(blank=True)
    url = models.TextField(blank=True)
    login_required = models.BooleanField(default=False)
    is_demo = models.BooleanField(default=False, editable=False)
    imported_at = models.DateTimeField(null=True, editable=False)
    # How recent the last source was: its latest event, and when it was written, where it says.
    as_of = models.DateTimeField(null=True, editable=False)
    exported_at = models.DateTimeField(null=True, editable=False)
    # Queries are stemmed as the index was, whatever the setting has become since.
    index_language = models.TextField(default=conf.language, editable=False)

    def __str__(self) -> str:
        return self.name or self.url or "an unnamed forum"

    @classmethod
    def load(cls) -> "Forum":
        return cls.objects.filter(pk=cls.ID).first() or cls(pk=cls.ID)
