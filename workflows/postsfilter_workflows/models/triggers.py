"""The state of the triggers of published workflows."""

from django.db import models

from postsfilter_workflows.models.workflows import Workflow


class Trigger(models.Model):
    """A trigger node of a workflow that is published and not paused."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="triggers")
    node = models.TextField()
    # When a schedule fires next.
    next_at = models.DateTimeField(null=True, db_index=True)
    on_posts = models.BooleanField(default=False)
    on_imports = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.node} of {self.workflow}"


class PostEvent(models.Model):
    """A new post that a trigger has yet to look at. It is saved in the post's transaction, so none is missed."""

    trigger = models.ForeignKey(Trigger, models.CASCADE)
    post_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"post {self.post_id} for {self.trigger}"
