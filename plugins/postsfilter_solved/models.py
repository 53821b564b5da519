from django.db import models

from postsfilter.models import Post


class Solution(models.Model):
    """An accepted answer. A topic may have several."""

    post = models.OneToOneField(Post, models.CASCADE, related_name="solution")
    # An import changes only the rows that an import made.
    imported = models.BooleanField(default=False, editable=False)

    def __str__(self) -> str:
        return f"solution in {self.post}"
