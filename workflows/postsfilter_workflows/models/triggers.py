"""The state of the triggers of published workflows."""

from django.db import models

from postsfilter_workflows.models.workflows import Workflow


class Trigger(models.Model):
    """A trigger node of a published workflow."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="triggers")
    node = models.TextField()
    type = models.TextField()
    # False while an admin has paused the workflow. The row stays, so that it remembers which posts have fired.
    is_active = models.BooleanField(default=True)
    # When it is polled next, whatever the change log holds. For a schedule, that is its next run.
    next_at = models.DateTimeField(null=True, db_index=True)
    # The position through which it has read the change log. None if it does not follow the log.
    position = models.BigIntegerField(null=True)
    state = models.JSONField(default=dict)
    # Goes up with each change. Of several workers that poll at once, only the one that raises it stores its runs.
    revision = models.BigIntegerField(default=0)
    # Why its last poll failed. It then waits until `next_at`, and skips nothing.
    error = models.TextField(blank=True)
    failures = models.IntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.node} of {self.workflow}"


class Match(models.Model):
    """A post that a standing query matches now, or that has started a run and may not start another."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="matches", db_index=False)
    post_id = models.BigIntegerField()
    topic_id = models.BigIntegerField()
    is_matching = models.BooleanField(default=True)
    has_fired = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "post_id"], name="pf_match_once")]
        indexes = [models.Index(fields=["trigger", "topic_id"], name="pf_match_topic")]

    def __str__(self) -> str:
        return f"post {self.post_id} for {self.trigger}"
