from django.db import models


class TaskState(models.Model):
    """When a periodic task or a consumer runs next, and how it has fared. All the workers share it."""

    name = models.TextField(unique=True)
    due_at = models.DateTimeField()
    # The number of tries in a row that have failed, and the last one's error.
    failures = models.IntegerField(default=0)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name
