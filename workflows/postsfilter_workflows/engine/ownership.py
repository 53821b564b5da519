"""Which process may execute a run: a worker, or the command that started it.

DBOS recovers a workflow that came from no queue through its internal queue, which every process serves. So a
command's run is never recovered by DBOS. It gets a new attempt, which goes on from the nodes' stored results.
"""

from dataclasses import dataclass, field

from postsfilter_workflows.models import UNFINISHED, Run


@dataclass
class Process:
    is_worker: bool = False
    # The id and attempt of each run that it started as a command.
    started: set[tuple[int, int]] = field(default_factory=set)

    def may_execute(self, run_id: int, attempt: int) -> bool:
        return self.is_worker or (run_id, attempt) in self.started


this_process = Process()


def supersede(run_id: int, attempt: int) -> bool:
    """Ends that attempt, and leaves the next for someone to start. Of several callers, one gets True."""
    return bool(Run.objects.filter(pk=run_id, attempt=attempt, status__in=UNFINISHED).update(attempt=attempt + 1))
