"""A workflow, with its draft and its published versions."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from postsfilter.models import Named
from postsfilter_workflows.models.runs import Run, Status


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
    # How many runs its triggers may begin in an hour. Schedules and manual runs are not counted.
    max_runs_per_hour = models.IntegerField(null=True)
    # It was paused at that limit, and not by an admin. Its triggers then go on queueing runs, so that none is lost.
    is_over_limit = models.BooleanField(default=False)
    # The runs up to this id were let through by an admin, and do not count towards the limit.
    released_through = models.BigIntegerField(default=0)
    # Its owner is still to be told that it is over its limit, or that a trigger is failing.
    alert_due = models.BooleanField(default=False)
    last_notice_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="pf_workflow_name_once")]

    @property
    def state(self) -> str:
        return "draft" if self.published_id is None else "paused" if self.paused else "published"

    @property
    def next_run_at(self) -> datetime | None:
        schedules = self.triggers.filter(type="trigger:schedule", is_active=True)
        return schedules.aggregate(next=models.Min("next_at"))["next"]  # type: ignore[no-any-return]

    @property
    def backlog(self) -> dict[str, Any]:
        """The `count` of its queued runs, and the `last_id` among them."""
        return self.runs.filter(status=Status.QUEUED).aggregate(count=models.Count("id"), last_id=models.Max("id"))

    @property
    def failing_triggers(self) -> models.QuerySet[Any]:
        return self.triggers.filter(failures__gt=0).defer("state").order_by("node")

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
