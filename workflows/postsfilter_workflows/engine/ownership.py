"""Which process may execute a run: a worker, or the command that started it.

A command's run is in no queue. DBOS would recover it through its internal queue, which every process serves, so an
unrelated command could pick it up. We give it a new attempt instead, which continues from the nodes' stored results.
"""

from postsfilter_workflows.models import ACTIVE, Run

is_worker = False
# The id and attempt of each run that this process started as a command.
own_attempts: set[tuple[int, int]] = set()


def may_execute(run_id: int, attempt: int) -> bool:
    return is_worker or (run_id, attempt) in own_attempts


def supersede(run_id: int, attempt: int) -> bool:
    """End this attempt, and leave the next one to be started. Of several callers, only one gets True."""
    return bool(Run.objects.filter(pk=run_id, attempt=attempt, status__in=ACTIVE).update(attempt=attempt + 1))
