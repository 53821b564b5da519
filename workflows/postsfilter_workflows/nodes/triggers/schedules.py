"""The Manual and Schedule triggers."""

from collections import deque
from collections.abc import Iterator
from datetime import datetime, tzinfo

from pydantic import ValidationInfo, field_validator

from postsfilter.results import format_time
from postsfilter_workflows.definitions import schedules
from postsfilter_workflows.nodes import Context, Json, Review, TriggerOperation, Watch, parameter

_MAX_SKIPPED_RUNS_STORED = 100


class Manual(TriggerOperation):
    def run(self, context: Context) -> Iterator[Json]:
        yield {}


class Schedule(TriggerOperation):
    cause = "schedule"

    cron: str = parameter(
        "", "Five fields, in the workflow's time zone, such as `0 9 * * mon`.", widget="fixed", max_length=200
    )
    interval: str = parameter("", "Instead of cron: such as `15 minutes`, `6 hours` or `1 day`.", widget="fixed")

    @field_validator("cron", "interval")
    @classmethod
    def _validate_schedule(cls, text: str, info: ValidationInfo) -> str:
        validate = schedules.check_cron if info.field_name == "cron" else schedules.read_interval
        if text:
            validate(text)
        return text

    def review(self, review: Review) -> None:
        if bool(self.cron) == bool(self.interval):
            review.error("cron", "Give either cron or interval.")

    def times_after(self, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
        return schedules.times_after(moment, zone, self.cron, self.interval)

    def start(self, watch: Watch) -> None:
        watch.wake_at = next(self.times_after(watch.now, watch.timezone))

    def poll(self, watch: Watch) -> None:
        """After downtime, only the latest missed run is made up."""
        due = deque([watch.wake_at or watch.now], maxlen=_MAX_SKIPPED_RUNS_STORED + 1)
        times, missed = self.times_after(due[0], watch.timezone), 0
        while (next_at := next(times)) <= watch.now:
            due.append(next_at)
            missed += 1
        *skipped, latest = due
        reason = f"No worker was running. {missed:,} of the missed runs were skipped, and the latest was made up."
        for due_at in skipped:
            watch.fire(now=due_at, skip_reason=reason)
        watch.fire(now=latest)
        watch.wake_at = next_at

    def run(self, context: Context) -> Iterator[Json]:
        yield {"scheduled_at": format_time(context.now)}
