from django.db import models

from postsfilter_workflows.models import Run, Workflow


class Report(models.Model):
    """What its admin chose. Its schedule and history are those of the workflow that is made from that."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, related_name="report")
    settings = models.JSONField()

    def __str__(self) -> str:
        return str(self.workflow)


class ModelCall(models.Model):
    """A finished call, kept so that a run which goes on after a crash does not pay for it again."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="model_calls")
    key = models.CharField(max_length=64)
    answer = models.TextField()
    # Why the answer cannot be used. It was paid for all the same.
    flaw = models.TextField(blank=True)
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()

    def __str__(self) -> str:
        return self.key
