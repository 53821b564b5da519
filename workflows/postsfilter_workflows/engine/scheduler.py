"""Starting the runs that schedules call for."""

from collections import deque
from datetime import datetime
from typing import cast
from zoneinfo import ZoneInfo

from django.db import transaction

from postsfilter_workflows.models import Run, Status, Trigger
from postsfilter_workflows.nodes.triggers import Schedule
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import static_parameters

_MOST_SKIPPED_RECORDS = 100


def fire_due(now: datetime) -> None:
    for trigger in Trigger.objects.filter(next_at__lte=now).select_related("workflow__published"):
        definition, _ = runs.runnable(trigger.workflow)
        schedule = cast(Schedule, static_parameters(definition.by_name[trigger.node]))
        times = schedule.times_after(cast(datetime, trigger.next_at), ZoneInfo(definition.timezone))
        due, count = deque([cast(datetime, trigger.next_at)], maxlen=_MOST_SKIPPED_RECORDS + 1), 1
        while (following := next(times)) <= now:
            due.append(following)
            count += 1
        with transaction.atomic():
            # Of several workers, the one that moves the time on starts the run.
            if Trigger.objects.filter(pk=trigger.pk, next_at=trigger.next_at).update(next_at=following):
                _record(trigger, list(due), count - 1, now)


def _record(trigger: Trigger, due: list[datetime], missed: int, now: datetime) -> None:
    """After downtime, only the latest is made up."""
    *skipped, latest = due
    reason = f"No worker was running. {missed:,} of the missed runs were skipped, and the latest was made up."
    for moment in skipped:
        fields = {"status": Status.SKIPPED, "error": reason, "finished_at": now, "notice_due": moment == skipped[-1]}
        runs.start_triggered(trigger.workflow, trigger.node, Run.Cause.SCHEDULE, moment, **fields)
    runs.start_triggered(trigger.workflow, trigger.node, Run.Cause.SCHEDULE, latest)
