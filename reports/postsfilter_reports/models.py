from django.db import models

from postsfilter.models import ApiToken
from postsfilter_workflows.models import Run, Workflow


class Report(models.Model):
    """A report's settings as last saved. Its workflow holds the schedule, the history and any edits made since."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, related_name="report")
    settings = models.JSONField()

    def __str__(self) -> str:
        return str(self.workflow)

    @property
    def version(self) -> int | None:
        """The number of the workflow's published version."""
        return self.workflow.published.number if self.workflow.published else None

    @property
    def zone(self) -> str:
        """The time zone that its schedule follows."""
        published = self.workflow.published
        return str(published.definition["timezone"]) if published else "UTC"


class ModelCall(models.Model):
    """A finished call to a model, stored so that a run that resumes after a crash does not pay for it again."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="model_calls")
    key = models.CharField(max_length=64)
    answer = models.TextField()
    # Why the answer cannot be used. It was paid for all the same.
    flaw = models.TextField(blank=True)
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()

    def __str__(self) -> str:
        return self.key


class TokenRead(models.Model):
    """A source, such as a category, that an MCP client has read with this token. Its writes are checked against it."""

    token = models.ForeignKey(ApiToken, models.CASCADE, related_name="+", db_index=False)
    kind = models.TextField()
    key = models.TextField()
    read_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "kind", "key"], name="pf_token_read_once")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"
