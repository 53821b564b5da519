from postsfilter_workflows.engine import execution


def drive_until(run, name):
    """The engine's steps before that node's. The run is left unfinished."""
    for earlier, _ in execution.begin_run(run.pk, run.attempt):
        if earlier == name:
            return
        context, number = execution.begin_node(run.pk, run.attempt, earlier)
        execution.store(context, execution.try_node(context, number), [])
