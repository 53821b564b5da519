"""One cheap statement that tells a worker which of its tasks have work, so that an idle one does almost nothing."""

from typing import NamedTuple

from django.utils import timezone

from postsfilter.db import forum_connection

_TRIGGERS = "SELECT 1 FROM postsfilter_workflows_trigger WHERE is_active AND"
_RUNS = "SELECT 1 FROM postsfilter_workflows_run run WHERE"
_STATEMENT = f"""
    SELECT
        EXISTS ({_TRIGGERS} position IS NULL AND next_at <= %s),
        EXISTS ({_TRIGGERS} position IS NOT NULL AND next_at <= %s),
        EXISTS ({_TRIGGERS} failures = 0 AND position < (
            SELECT last_position + (SELECT COUNT(*) FROM (
                SELECT 1 FROM postsfilter_event WHERE position IS NULL LIMIT 1
            ) unnumbered) FROM postsfilter_changelog
        )),
        EXISTS (SELECT 1 FROM postsfilter_workflows_noderun WHERE status = 'waiting' AND wake_at <= %s),
        EXISTS ({_RUNS} status = 'running')
            OR EXISTS ({_RUNS} status = 'queued' AND cause IN ('manual', 'command'))
            OR EXISTS (
                SELECT 1 FROM postsfilter_workflows_workflow workflow
                WHERE NOT paused AND EXISTS ({_RUNS} workflow_id = workflow.id AND status = 'queued')
            )
"""


class Pulse(NamedTuple):
    has_due_schedule: bool
    has_due_trigger: bool
    has_new_events: bool
    has_due_wait: bool
    has_active_runs: bool


def read_pulse() -> Pulse:
    connection = forum_connection()
    with connection.cursor() as cursor:
        cursor.execute(_STATEMENT, [connection.ops.adapt_datetimefield_value(timezone.now())] * 3)
        return Pulse._make(map(bool, cursor.fetchone()))
