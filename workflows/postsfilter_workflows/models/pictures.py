import secrets

from django.db import models

from postsfilter.models import Post
from postsfilter_workflows.models.runs import Run


def make_key() -> str:
    return secrets.token_hex(16)


class Picture(models.Model):
    """A chart that a run drew. It outlasts the run if a post on this site shows it."""

    key = models.CharField(max_length=32, unique=True, default=make_key)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="pictures")
    posts = models.ManyToManyField(Post, related_name="+")
    png = models.BinaryField()

    def __str__(self) -> str:
        return self.key
