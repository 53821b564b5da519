from uuid import uuid4

from django.db import models

from postsfilter.models.content import Post


class VectorIndex(models.Model):
    """The state of the index of meaning. `embed` makes the one row, and replaces it when the model changes."""

    # New for each index, so that no process mistakes another's vectors for those that it has cached.
    uid = models.UUIDField(primary_key=True, default=uuid4)
    model = models.TextField()
    dimensions = models.PositiveIntegerField()
    # Every post had a vector at this position of the change log, under these exclusions. NULL until that is so.
    complete_at = models.BigIntegerField(null=True)
    excluded_categories = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"the index of meaning, by {self.model}"


class PostVector(models.Model):
    """A post's embedding. A row is never changed, and a later one has a higher id, so caches need only read on."""

    post = models.OneToOneField(Post, models.CASCADE, related_name="+")
    # One bit, and one signed byte, for each dimension.
    signs = models.BinaryField()
    vector = models.BinaryField()

    def __str__(self) -> str:
        return f"the vector of post {self.post_id}"
