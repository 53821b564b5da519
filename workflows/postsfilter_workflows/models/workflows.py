"""A workflow, with its draft and its published versions."""

from datetime import datetime

from django.conf import settings
from django.db import models
from django.utils import timezone

from postsfilter.models import Named
from postsfilter_workflows.models.runs import Run


class Workflow(Named):
    name = models.TextField()
    draft = models.JSONField()
    # Goes up with each save of the draft, so that a save from a stale copy can be refused.
    revision = models.IntegerField(default=1)
    published = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    paused = models.BooleanField(default=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="postsfilter_workflows"
    )
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="pf_workflow_name_once")]

    @property
    def state(self) -> str:
        return "draft" if self.published_id is None else "paused" if self.paused else "published"

    @property
    def next_run_at(self) -> datetime | None:
        return self.triggers.aggregate(next=models.Min("next_at"))["next"]  # type: ignore[no-any-return]

    @property
    def last_run(self) -> Run | None:
        return self.runs.filter(dry_run=False).order_by("-id").first()


class Version(models.Model):
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="versions", db_index=False)
    number = models.IntegerField()
    definition = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "number"], name="pf_version_once")]

    def __str__(self) -> str:
        return f"version {self.number} of {self.workflow}"
