"""Starting the runs of schedule triggers. After downtime only the latest missed run is made up."""

from collections import deque
from datetime import datetime
from typing import cast
from zoneinfo import ZoneInfo

from django.db import transaction

from postsfilter_workflows.models import Run, Status, Trigger
from postsfilter_workflows.nodes.triggers import Schedule
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import static_parameters

_MAX_SKIPPED_RUNS_STORED = 100


def fire_due(now: datetime) -> None:
    for trigger in Trigger.objects.filter(next_at__lte=now).select_related("workflow__published"):
        definition, _ = runs.runnable(trigger.workflow)
        schedule = cast(Schedule, static_parameters(definition.by_name[trigger.node]))
        due = deque([cast(datetime, trigger.next_at)], maxlen=_MAX_SKIPPED_RUNS_STORED + 1)
        times = schedule.times_after(due[0], ZoneInfo(definition.timezone))
        missed = 0
        while (next_at := next(times)) <= now:
            due.append(next_at)
            missed += 1
        *skipped, latest = due
        reason = f"No worker was running. {missed:,} of the missed runs were skipped, and the latest was made up."
        with transaction.atomic():
            # Of several workers, only the one that advances `next_at` stores the runs.
            if Trigger.objects.filter(pk=trigger.pk, next_at=trigger.next_at).update(next_at=next_at):
                for due_at in skipped:
                    fields = {"status": Status.SKIPPED, "error": reason, "finished_at": now}
                    fields["notice_due"] = due_at == skipped[-1]
                    runs.start_triggered(trigger.workflow, trigger.node, Run.Cause.SCHEDULE, due_at, **fields)
                runs.start_triggered(trigger.workflow, trigger.node, Run.Cause.SCHEDULE, latest)
