"""Running the periodic tasks and the change log's consumers, each in one process at a time."""

from postsfilter.tasks.loops import repeating
from postsfilter.tasks.runner import run_due_tasks, running_tasks
