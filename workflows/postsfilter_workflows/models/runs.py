"""Runs and their history. DBOS's own tables hold only which steps of a run are done."""

from django.db import models
from django.utils import timezone


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCESS = "success"
    ERROR = "error"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


# A waiting run is unfinished, but not active: the engine has no part in it until it is queued again.
ACTIVE = (Status.QUEUED, Status.RUNNING)
UNFINISHED = (*ACTIVE, Status.WAITING)
RETRYABLE = (Status.ERROR, Status.CANCELLED, Status.SKIPPED)


class Run(models.Model):
    class Cause(models.TextChoices):
        MANUAL = "manual"
        COMMAND = "command"
        SCHEDULE = "schedule"
        POST = "post"
        MATCH = "match"
        EVENT = "event"
        WEBHOOK = "webhook"
        FAILURE = "failure"

    BY_HAND = (Cause.MANUAL, Cause.COMMAND)
    # These can come in floods. They have their own queue, and count towards their workflow's hourly limit.
    REACTIVE = (Cause.POST, Cause.MATCH, Cause.EVENT, Cause.WEBHOOK, Cause.FAILURE)

    # Identifies the run to DBOS and to Discourse, so it must be unique beyond this database.
    uid = models.UUIDField(unique=True)
    workflow = models.ForeignKey("Workflow", models.CASCADE, null=True, related_name="runs")
    version = models.IntegerField(null=True)
    # A copy, so that editing the workflow does not change the run.
    definition = models.JSONField()
    cause = models.TextField(choices=Cause.choices)
    trigger_node = models.TextField()
    post_id = models.BigIntegerField(null=True)
    # What the trigger noted for its node. Only that node reads it, because it may not have passed the guardian.
    payload = models.JSONField(null=True)
    # The ids of the workflows whose runs led to this one.
    chain = models.JSONField(default=list)
    now = models.DateTimeField()
    dry_run = models.BooleanField(default=False)
    status = models.TextField(choices=Status.choices, default=Status.QUEUED)
    error = models.TextField(blank=True)
    # Goes up with each retry, and when a command's interrupted run is taken over.
    attempt = models.IntegerField(default=1)
    # The latest attempt that has been handed to DBOS.
    enqueued_attempt = models.IntegerField(default=0)
    # The node at which a partial run ends.
    until = models.TextField(blank=True, default="")
    # The new run that was started in this one's place.
    replaced_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    notice_due = models.BooleanField(default=False, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)
    # When it first left the queue.
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["status", "cause"], name="pf_run_cause"),
            models.Index(fields=["workflow", "status", "id"], name="pf_run_queue"),
            models.Index(fields=["workflow", "started_at"], name="pf_run_started"),
        ]

    def __str__(self) -> str:
        return f"run {self.pk} of {self.definition['name']}"

    @property
    def engine_id(self) -> str:
        return f"{self.uid}/{self.attempt}"

    @property
    def onward_chain(self) -> list[int]:
        """The chain of whatever this run causes. A run of a file has no workflow, and counts as 0."""
        return [*self.chain, self.workflow_id or 0]

    def is_still_running(self) -> bool:
        """Ask the database, because this attempt may have been cancelled or replaced by a newer one."""
        return Run.objects.filter(pk=self.pk, attempt=self.attempt, status=Status.RUNNING).exists()


class NodeRun(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="nodes", db_index=False)
    name = models.TextField()
    status = models.TextField(choices=Status.choices, default=Status.RUNNING)
    error = models.TextField(blank=True)
    # The number of items by output. Later nodes run only from these outputs, so an empty dictionary stops the branch.
    outputs = models.JSONField(default=dict)
    # Dictionaries with a level, a time and a message.
    log = models.JSONField(default=list)
    summary = models.JSONField(default=dict)
    # The categories, tags and other sources that the node read. See runtime/audience.py.
    sources = models.JSONField(default=list)
    # See runtime/post_reads.py. None until the node ends, and in rows that release 0.1.0 wrote.
    posts_read = models.JSONField(null=True)
    tries = models.IntegerField(default=0)
    # The process that is running the node. If another finds this set, the first died. See engine/crashes.py.
    executor_id = models.TextField(blank=True, default="")
    crashes = models.IntegerField(default=0)
    started_at = models.DateTimeField(default=timezone.now)
    # When a waiting node goes on. It stays set afterwards, which tells the node that it has waited.
    wake_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    # True on the redacted copies that services/withholding.py makes.
    is_withheld = False

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="pf_node_run_once")]
        indexes = [models.Index(fields=["status", "wake_at"], name="pf_node_run_wake")]

    def __str__(self) -> str:
        return f"{self.name} in {self.run}"

    @property
    def warnings(self) -> list[str]:
        return [entry["message"] for entry in self.log if entry["level"] == "warning"]

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at else None


class ItemChunk(models.Model):
    """About a megabyte of a node's items, as a JSON array."""

    node_run = models.ForeignKey(NodeRun, models.CASCADE, related_name="chunks")
    output = models.TextField()
    count = models.IntegerField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.count} items of {self.node_run}"


class Effect(models.Model):
    """A write or send that a node has made for one item, and must not repeat. Without a result, it has only begun."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="effects")
    key = models.CharField(max_length=32, unique=True)
    result = models.TextField(blank=True)
    note = models.JSONField(null=True)

    def __str__(self) -> str:
        return self.key


class Heartbeat(models.Model):
    executor_id = models.TextField(unique=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.executor_id
