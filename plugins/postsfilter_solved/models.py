from django.db import models

from postsfilter.models import Post


class Solution(models.Model):
    """An accepted answer. A topic may have several."""

    post = models.OneToOneField(Post, models.CASCADE, related_name="solution")
    # An import changes only the rows that an import made.
    imported = models.BooleanField(default=False, editable=False)

    def __str__(self) -> str:
        return f"solution in {self.post}"


class WithdrawnSolution(models.Model):
    """An imported solution that was withdrawn here. Imports leave it out for as long as the source has it."""

    post = models.OneToOneField(Post, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"withdrawn solution in {self.post}"
