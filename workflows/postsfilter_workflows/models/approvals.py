from django.db import models

from postsfilter_workflows.models.runs import NodeRun


class Approval(models.Model):
    """What an Ask for approval node has asked, and the answer. Its node waits until then, or until it expires."""

    node_run = models.OneToOneField(NodeRun, models.CASCADE, related_name="approval")
    question = models.TextField()
    # Who may decide. These are ids, so that a name which changes hands grants nothing.
    member_ids = models.JSONField()
    group_ids = models.JSONField()
    allows_admins = models.BooleanField()
    # For each node that acts on approval, the values of its expressions for each item. It runs with exactly these.
    values = models.JSONField()
    # What stands for a secret in those values.
    secret_mark = models.TextField()
    notice_due = models.BooleanField(default=True, db_index=True)
    is_approved = models.BooleanField(null=True)
    decided_by = models.TextField(blank=True)
    decided_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"the approval of {self.node_run}"
