"""Running workflows on DBOS, which queues runs and resumes interrupted ones.

1. Whatever causes a run (the API, or a trigger that `watching` polls) only stores a `Run` row with the status "queued".
2. A `worker` finds the row and enqueues it in DBOS in its turn (`admission`, `dispatch`).
   A command starts its own run instead (`foreground`).
3. DBOS calls `durable.execute_run`, whose steps are "begin", one "node" for each node, and "end".
4. A "node" step waits for its parents, runs the node in a thread, and stores the result as a `NodeRun` (`execution`).
5. If the process dies, a worker notices (`liveness`) and takes the run over. Finished nodes are skipped. An unfinished
   node runs again from its start, and `runtime.effects` keeps it from writing twice.
"""
