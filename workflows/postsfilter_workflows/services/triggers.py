"""Starting and polling the triggers of published workflows, and storing the runs that they fire."""

import json
import logging
import uuid
from collections.abc import Sequence
from copy import deepcopy
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, cast
from zoneinfo import ZoneInfo

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F
from django.utils import timezone

from postsfilter.errors import PostsFilterError
from postsfilter.language import UNSTORABLE_CHARACTERS
from postsfilter.models import Event
from postsfilter_workflows.definitions.definition import Node, read_definition
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem
from postsfilter_workflows.models import Run, Status, Trigger, Version, Workflow
from postsfilter_workflows.nodes import TriggerOperation, Watch
from postsfilter_workflows.runtime.watch import Firing
from postsfilter_workflows.services.validation import static_parameters

logger = logging.getLogger(__name__)

MAX_CHAIN = 5
_LOOP = "It was not run, because this workflow had itself led to the change, through other workflows."
_TOO_DEEP = f"It was not run, because {MAX_CHAIN} workflows had already set each other off."
_FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS = 5, 300


def update_triggers(workflow: Workflow, previous: Version | None, position: int) -> None:
    """Match the `Trigger` rows to the workflow. An unchanged one keeps its place, and so misses nothing."""
    if workflow.published is None or (workflow.paused and not workflow.is_over_limit):
        workflow.triggers.update(is_active=False, next_at=None, error="", failures=0, revision=F("revision") + 1)
        return
    definition = read_definition(workflow.published.definition)
    before = read_definition(previous.definition) if previous else definition
    kept = []
    for node in (node for node in definition.nodes if node.type.startswith("trigger:")):
        rows = Trigger.objects.select_for_update(no_key=True)
        trigger, is_new = rows.get_or_create(workflow=workflow, node=node.name, type=node.type)
        kept.append(trigger.pk)
        old = before.by_name.get(node.name)
        is_unchanged = old and old.parameters == node.parameters and before.timezone == definition.timezone
        if is_new or not (trigger.is_active and is_unchanged):
            _start(trigger, node, ZoneInfo(definition.timezone), position)
    workflow.triggers.exclude(pk__in=kept).delete()


def _start(trigger: Trigger, node: Node, zone: ZoneInfo, position: int) -> None:
    operation = cast(TriggerOperation, static_parameters(node))
    watch = Watch(trigger, timezone.now(), zone, state=trigger.state if trigger.is_active else {})
    try:
        operation.start(watch)
        for write in watch.writes:
            write()
    except PostsFilterError as error:
        raise InvalidWorkflow([WorkflowProblem(str(error), node=node.name)]) from None
    if not trigger.is_active or trigger.position is None:
        trigger.position = position if operation.follows_log else None
    trigger.is_active, trigger.state, trigger.next_at = True, watch.state, watch.wake_at
    trigger.error, trigger.failures, trigger.revision = "", 0, trigger.revision + 1
    trigger.save()


def get_operation(trigger: Trigger) -> TriggerOperation:
    definition = cast(Version, trigger.workflow.published).definition
    (node,) = (node for node in definition["nodes"] if node["name"] == trigger.node)
    return _read_operation(json.dumps(node))


@lru_cache(maxsize=1_000)
def _read_operation(node: str) -> TriggerOperation:
    return cast(TriggerOperation, static_parameters(Node.model_validate_json(node)))


def poll(
    trigger: Trigger,
    now: datetime,
    events: Sequence[Event] = (),
    through: int | None = None,
    *,
    is_due: bool = False,
    has_gap: bool = False,
    memo: dict[Any, Any] | None = None,
) -> bool:
    """Poll one trigger, and return whether it fired. Its failure is stored with it, and holds up no other."""
    unchanged = Trigger.objects.filter(pk=trigger.pk, revision=trigger.revision)
    try:
        zone = ZoneInfo(cast(Version, trigger.workflow.published).definition["timezone"])
        watch = Watch(trigger, now, zone, events, deepcopy(trigger.state), trigger.next_at, is_due, has_gap)
        watch.memo = {} if memo is None else memo
        get_operation(trigger).poll(watch)
        # A trigger that does not set a new time must not be polled without pause.
        wake_at = None if is_due and watch.wake_at == trigger.next_at else watch.wake_at
        fields = {"state": watch.state, "next_at": wake_at, "position": through, "error": "", "failures": 0}
        with transaction.atomic():
            if not unchanged.update(revision=trigger.revision + 1, **fields):
                return False
            for write in watch.writes:
                write()
            store_runs(trigger, watch.firings)
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        _note_failure(trigger, error, now)
        return False
    return bool(watch.firings)


def _note_failure(trigger: Trigger, error: Exception, now: datetime) -> None:
    is_expected = isinstance(error, PostsFilterError)
    if not trigger.failures:
        logger.error("The trigger %s failed: %r", trigger, error, exc_info=None if is_expected else error)
    message = str(error) if is_expected else f"The worker's log says more. {type(error).__name__}: {error}"
    pause = min(_FIRST_RETRY_SECONDS * 2 ** min(trigger.failures, 10), _MAX_RETRY_SECONDS)
    fields = {"error": UNSTORABLE_CHARACTERS.sub("", message[:1_000]), "next_at": now + timedelta(seconds=pause)}
    unchanged = Trigger.objects.filter(pk=trigger.pk, revision=trigger.revision)
    if (
        unchanged.update(revision=trigger.revision + 1, failures=trigger.failures + 1, **fields)
        and not trigger.failures
    ):
        Workflow.objects.filter(pk=trigger.workflow_id).update(alert_due=True)


def store_runs(trigger: Trigger, firings: Sequence[Firing]) -> list[Run]:
    """Queue a run for each firing. One that would go on a loop is stored as skipped, and its owner is told."""
    if not firings:
        return []
    version, rows = cast(Version, trigger.workflow.published), []
    shared = {"workflow": trigger.workflow, "version": version.number, "definition": version.definition}
    shared |= {"cause": get_operation(trigger).cause, "trigger_node": trigger.node}
    for payload, post_id, now, chain, skip_reason, uid in firings:
        run = Run(uid=uid or uuid.uuid4(), payload=payload, post_id=post_id, now=now, chain=chain, **shared)
        run.error = _LOOP if trigger.workflow_id in chain else _TOO_DEEP if len(chain) >= MAX_CHAIN else skip_reason
        if run.error:
            run.status, run.finished_at, run.notice_due = Status.SKIPPED, timezone.now(), True
        rows.append(run)
    return Run.objects.bulk_create(rows, batch_size=200)
