"""Running the periodic tasks and the change log's consumers, each in one process at a time."""

from postsfilter.tasks.loops import Loop as Loop
from postsfilter.tasks.loops import repeating as repeating
from postsfilter.tasks.runner import run_due_tasks as run_due_tasks
from postsfilter.tasks.runner import running_tasks as running_tasks
