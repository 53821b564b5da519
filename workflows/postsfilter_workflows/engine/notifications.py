"""E-mailing a workflow's owner when it needs them, and approvers when a run does.

No e-mail holds an error or a post, because an error can quote a private post.
"""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from postsfilter.db import batched
from postsfilter.follows import get_address
from postsfilter_workflows.delivery import mailing
from postsfilter_workflows.delivery.links import page_url
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import Approval, Run, Status, Workflow
from postsfilter_workflows.services import approvals

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_TRIES = 60
# A workflow's first failure is reported at once. Those of the next hour then share one e-mail.
QUIET_PERIOD = timedelta(hours=1)
_RUNS_LISTED = 10
# By workflow, when to retry a notice whose recipient the mail server refused temporarily, as greylisting does.
_retry_at: dict[tuple[int, str], float] = {}


def send_due() -> None:
    """Send the due notices. A mail server's fault is raised and leaves them due; a refused address delays no other."""
    is_quiet = Q(last_notice_at__gt=timezone.now() - QUIET_PERIOD)
    has_failures = Exists(Run.objects.filter(workflow=OuterRef("pk"), notice_due=True))
    for workflow in Workflow.objects.filter(Q(alert_due=True) | (~is_quiet & Q(has_failures))).order_by("id"):
        if time.monotonic() >= _retry_at.get((workflow.pk, workflow.key), 0):
            _tell_owner(workflow)
    _tell_approvers()


def _tell_owner(workflow: Workflow) -> None:
    as_read = {"last_notice_at": workflow.last_notice_at, "alert_due": workflow.alert_due}
    stored = Workflow.objects.filter(pk=workflow.pk)
    # Of several workers, the one that makes this change sends the notice.
    if not stored.filter(**as_read).update(last_notice_at=timezone.now(), alert_due=False):
        return
    due = list(workflow.runs.filter(notice_due=True).defer("definition", "payload").order_by("id"))
    subject, body = _build_notice(workflow, due)
    try:
        if body and not _send(_owner_then_admins(workflow), subject, body):
            _retry_at[workflow.pk, workflow.key] = time.monotonic() + SECONDS_BETWEEN_TRIES
            stored.update(**as_read)
            return
    except NodeError as error:
        logger.warning("%s, and its owner could not be told. %s", subject, error)
        if isinstance(error, TemporaryError):
            stored.update(**as_read)
            raise
    for ids in batched([run.pk for run in due]):
        Run.objects.filter(pk__in=ids).update(notice_due=False)


def _build_notice(workflow: Workflow, due: list[Run]) -> tuple[str, str]:
    headlines, paragraphs = [], []
    if workflow.is_over_limit:
        headlines.append("has paused at its limit")
        paragraphs.append(
            f"It has begun {workflow.max_runs_per_hour or 0:,} runs within an hour, which is its limit."
            f" Queued runs: {workflow.runs.filter(status=Status.QUEUED).count():,}. Resume it, or cancel them."
        )
    if failing := ", ".join(workflow.triggers.filter(failures__gt=0).values_list("node", flat=True)):
        headlines.append("has a failing trigger")
        paragraphs.append(f"This trigger fails: {failing}. It is tried again, and goes on from where it stopped.")
    for status, once, often in (
        (Status.ERROR, "failed", "failed {:,} times"),
        (Status.SKIPPED, "missed a run", "missed {:,} runs"),
    ):
        if runs := [run for run in due if run.status == status]:
            headlines.append(once if len(runs) == 1 else often.format(len(runs)))
            paragraphs += map(_describe_run, runs[:_RUNS_LISTED])
            paragraphs += [f"And {len(runs) - _RUNS_LISTED:,} more."] if len(runs) > _RUNS_LISTED else []
    if paragraphs and (link := page_url("history", workflow.pk)):
        paragraphs.append(f"All its runs: {link}")
    return f"The workflow {workflow.name} {' and '.join(headlines)}", "\n\n".join(paragraphs)


def _describe_run(run: Run) -> str:
    failed = ", ".join(run.nodes.filter(status=Status.ERROR).values_list("name", flat=True))
    summary = run.error if run.status == Status.SKIPPED else f"It failed{f' at: {failed}' if failed else ''}."
    link = page_url("run", run.pk) or f"run {run.pk}"
    return f"A run was due at {run.now:%Y-%m-%d %H:%M} UTC. {summary}\nSee why, and retry it: {link}"


def _tell_approvers() -> None:
    """Each person gets one e-mail for all the requests that have come since the last look."""
    due = Approval.objects.filter(notice_due=True).select_related("node_run__run").defer("values").order_by("id")
    claimed = [
        each for each in due[:200] if Approval.objects.filter(pk=each.pk, notice_due=True).update(notice_due=False)
    ]
    by_address: dict[str, list[Approval]] = {}
    for approval in (each for each in claimed if approvals.is_open(each)):
        for address in _addresses(approvals.list_approvers(approval)):
            by_address.setdefault(address, []).append(approval)
    for address, requests in by_address.items():
        lines = [f"{each.node_run.run.definition['name']}: {page_url('approval', each.pk)}" for each in requests]
        subject = "A workflow asks" if len(requests) == 1 else f"{len(requests)} runs of workflows ask"
        try:
            _send([[address]], f"{subject} for your approval", "\n".join(lines))
        except NodeError as error:
            logger.warning("An approver could not be told of a request. %s", error)
            if isinstance(error, TemporaryError):
                Approval.objects.filter(pk__in=[each.pk for each in claimed]).update(notice_due=True)
                raise


def _send(groups: Iterable[list[str]], subject: str, body: str) -> bool:
    """Mail the first group that has a working address. Return False if nobody got it, but a later try may succeed."""
    refused: set[str] = set()
    for addresses in groups:
        if not (addresses := [address for address in addresses if address not in refused]):
            continue
        refusals = mailing.send(addresses, subject, f"{body}\n")
        if refusals:
            logger.warning("%s. %s", subject, mailing.describe_refusals(refusals))
        if len(refusals) < len(addresses):
            return True
        if any(refusal.is_temporary for refusal in refusals.values()):
            return False
        refused.update(refusals)
    raise NodeError(f"Neither its owner nor any admin has an e-mail address{' that works' if refused else ''}.")


def _owner_then_admins(workflow: Workflow) -> Iterator[list[str]]:
    yield _addresses([workflow.owner] if workflow.owner else [])
    yield _addresses(
        user for user in get_user_model()._default_manager.iterator() if getattr(user, "is_superuser", False)
    )


def _addresses(users: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(filter(None, (get_address(user) for user in users if user.is_active))))
