"""The address at which a workflow's Webhook triggers are called."""

import logging
import re
from datetime import timedelta
from typing import cast
from uuid import NAMESPACE_URL, uuid5

import msgspec
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from postsfilter.api import errors_body
from postsfilter.auth import REQUESTS, RateLimited, get_client_id
from postsfilter.db import without_request_transaction
from postsfilter.language import MAX_INTEGER, Problem
from postsfilter_workflows.delivery.network import CHAIN_HEADER
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import Run, Status, Trigger
from postsfilter_workflows.nodes.triggers import Webhook
from postsfilter_workflows.runtime.watch import Firing
from postsfilter_workflows.services import triggers

logger = logging.getLogger(__name__)

MAX_BYTES = 256 * 1024
MAX_QUEUED = 10_000
_CHAIN = re.compile(r"[0-9]{1,18}(,[0-9]{1,18}){0,20}")
_DELIVERY_HEADERS = ("Idempotency-Key", "X-GitHub-Delivery", "X-Discourse-Event-Id")
_REFUSED = "There is no such webhook, or its secret or signature is missing or wrong."


def _refuse(status: int, message: str, retry_after: int | None = None) -> HttpResponse:
    headers = {"Retry-After": str(retry_after)} if retry_after else None
    return JsonResponse(errors_body(Problem(message)), status=status, headers=headers)


@without_request_transaction
@csrf_exempt
@require_POST
def receive(request: HttpRequest, workflow_id: int) -> HttpResponse:
    try:
        REQUESTS.count(get_client_id(request))
    except RateLimited as error:
        return _refuse(429, str(error), error.wait_seconds)
    if len(body := request.read(MAX_BYTES + 1)) > MAX_BYTES:
        return _refuse(413, f"The body may have at most {MAX_BYTES:,} bytes.")
    hooks = Trigger.objects.filter(workflow=min(workflow_id, MAX_INTEGER), type="trigger:webhook").order_by("id")
    trigger = next((each for each in hooks.select_related("workflow__published") if _admits(each, request, body)), None)
    if trigger is None:
        return _refuse(403, _REFUSED)
    if not trigger.is_active:
        return _refuse(503, "The workflow is paused.", 3_600)
    try:
        text = body.decode("utf-8-sig").strip() or "null"
        msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _refuse(400, "The body must be JSON, in UTF-8.")
    return _start_run(trigger, request, text)


def _admits(trigger: Trigger, request: HttpRequest, body: bytes) -> bool:
    try:
        return cast(Webhook, triggers.get_operation(trigger)).admits(request.headers, body)
    except NodeError as error:
        logger.error("The trigger %s refuses every call. %s", trigger, error)
        return False


def _start_run(trigger: Trigger, request: HttpRequest, body: str) -> HttpResponse:
    chain = request.headers.get(CHAIN_HEADER, "")
    chain_ids = list(map(int, chain.split(","))) if _CHAIN.fullmatch(chain) else []
    delivery = next(filter(None, map(request.headers.get, _DELIVERY_HEADERS)), None)
    uid = (
        uuid5(NAMESPACE_URL, salted_hmac("webhook", repr((trigger.pk, delivery)), algorithm="sha256").hexdigest())
        if delivery
        else None
    )
    runs, now = Run.objects.filter(workflow=trigger.workflow_id, cause=Run.Cause.WEBHOOK), timezone.now()
    limit = cast(Webhook, triggers.get_operation(trigger)).calls_per_minute
    with transaction.atomic():
        # The lock makes the limits exact across processes.
        list(Trigger.objects.select_for_update().filter(pk=trigger.pk).values("pk"))
        if not (uid and (run := runs.filter(uid=uid).first())):
            oldest = runs.order_by("-id").values_list("created_at", flat=True)[limit - 1 : limit]
            if any(now - created_at < timedelta(minutes=1) for created_at in oldest):
                return _refuse(429, f"Too many calls: the limit is {limit:,} a minute.", 60)
            if runs.filter(status=Status.QUEUED)[MAX_QUEUED - 1 :].exists():
                return _refuse(503, f"The workflow has {MAX_QUEUED:,} runs queued already.", 600)
            (run,) = triggers.store_runs(trigger, [Firing({"body": body}, None, now, chain_ids, "", uid)])
    return JsonResponse({"run_id": run.pk, "status": run.status}, status=202)
