"""Categories and tags. `readers` and `writers` list group ids: None means everyone, and [] means admins only."""

from django.db import models

from postsfilter.models.base import Mirrored, Named


class Category(Mirrored):
    name = models.TextField()
    slug = models.TextField(blank=True)
    parent = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="children")
    readers = models.JSONField(null=True, blank=True)
    writers = models.JSONField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "categories"

    def __str__(self) -> str:
        return self.name


class Tag(Mirrored, Named):
    name = models.TextField()
    readers = models.JSONField(null=True, blank=True)
    # The ids of the categories that the source limits the tag to. None means no limit.
    categories = models.JSONField(null=True, blank=True)


class TagSynonym(Named):
    name = models.TextField()
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="synonyms")
