"""A run's page, and a workflow's history of runs."""

import re
from collections.abc import Callable
from typing import Any

from django.http import HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from postsfilter import posting
from postsfilter.api import parse_path_id
from postsfilter.errors import Conflict, InvalidInput
from postsfilter.web import Visit
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import UNFINISHED, Run, Status, Workflow
from postsfilter_workflows.services import approvals, restarts, runs, waiting, workflows
from postsfilter_workflows.services.dry_runs import no_action_note
from postsfilter_workflows.services.exposure import find_exposures
from postsfilter_workflows.web.decorators import admin_page
from postsfilter_workflows.web.run_items import outputs_context

# Other apps append functions here to add panels to a run's page. Each returns a template and its context, or None.
PANELS: list[Callable[[Visit, Run], tuple[str, dict[str, Any]] | None]] = []

_RUNS_PER_PAGE = 25


@admin_page("GET", "POST")
def run_detail(visit: Visit, run_id: int) -> HttpResponseBase:
    run, form = visit.caller.get(Run.objects.all(), run_id), visit.request.POST
    if visit.request.method != "POST":
        return _render_run(visit, run)
    if "delete_post" in form:
        return _delete_exposed_post(visit, run, parse_path_id(form["delete_post"]))
    try:
        if form.get("state", _state_token(run)) != _state_token(run):
            raise Conflict("Nothing was done, because the run or its workflow had changed. This is how it stands now.")
        if "cancel" in form:
            runs.cancel(run)
        elif "restart" in form:
            # The page warned of the writes that would be repeated, and the token shows that nothing has changed.
            run = restarts.restart(run, repeat_writes="state" in form)
        else:
            runs.retry(run.pk)
    except (Conflict, InvalidInput) as refusal:
        return _render_run(visit, visit.caller.get(Run.objects.all(), run_id), refusal)
    return redirect("postsfilter_workflows:run", run.pk)


def _state_token(run: Run) -> str:
    """Changes when the run or its workflow does. A form carries it, so that a stale one can be refused."""
    if run.status in UNFINISHED or run.workflow is None:
        return str(run.attempt)
    return f"{run.attempt}/{run.workflow.published_id}/{run.workflow.revision}"


def _render_run(visit: Visit, run: Run, refusal: Exception | None = None) -> HttpResponseBase:
    definition, rows = read_definition(run.definition), runs.node_runs(run)
    planned = list(definition.parents())
    started = sorted((row for row in rows if row.tries), key=lambda row: row.started_at)
    not_started = sorted((row for row in rows if not row.tries), key=lambda row: planned.index(row.name))
    nodes = [
        {
            "row": row,
            "place": planned.index(row.name),
            "count": sum(row.outputs.values()),
            "outputs": list(outputs_context(row, definition, visit.request.GET)),
        }
        for row in started + not_started
    ]
    panels = filter(None, (panel(visit, run) for panel in PANELS))
    context = {
        "section": "workflows",
        "run": run,
        "error": runs.visible_error(run, rows),
        "note": no_action_note(run, rows),
        "waiting": waiting.explain_wait(run),
        "approvals": [each for each in approvals.all_approvals().filter(node_run__run=run) if approvals.is_open(each)],
        "nodes": nodes,
        "panels": [visit.render(*panel).content.decode() for panel in panels],
        "is_unfinished": run.status in UNFINISHED,
        "state": _state_token(run),
        "advice": restarts.retry_advice(run),
        "repeat_warning": restarts.repeat_warning(run),
        "refusal": refusal,
    }
    error_status = 409 if isinstance(refusal, Conflict) else 400
    return visit.render("workflows/run", context, error_status if refusal else 200)


def _delete_exposed_post(visit: Visit, run: Run, post_id: int) -> HttpResponseBase:
    if any(exposure.post.pk == post_id for exposure in find_exposures(visit.caller, run.pk)):
        posting.delete_post(visit.caller, post_id)
    elif visit.caller.posts().filter(pk=post_id).exists():
        raise Conflict("The post was not deleted, because all its readers may now read what it was made from.")
    next_url = visit.request.POST.get("next", "")
    is_local = next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, None)
    return redirect(next_url if is_local else "postsfilter_workflows:list")


@admin_page("GET", "POST")
def history(visit: Visit, workflow_id: int) -> HttpResponseBase:
    """A workflow's runs, paged by id so that new runs do not shift a page."""
    workflow, query = visit.caller.get(Workflow.objects.all(), workflow_id), visit.request.GET
    if visit.request.method == "POST":
        _manage_queue(workflow, visit.request.POST)
        return redirect("postsfilter_workflows:history", workflow.pk)
    status = query.get("status", "")
    if status and status not in Status.values:
        raise InvalidInput(f"A run's status is one of {', '.join(Status.values)}.")
    matching = workflow.runs.filter(status=status) if status else workflow.runs.all()
    if "after" in query:
        page = list(matching.filter(pk__gt=parse_path_id(query["after"])).order_by("id")[:_RUNS_PER_PAGE])[::-1]
    else:
        older = matching.filter(pk__lt=parse_path_id(query["before"])) if "before" in query else matching
        page = list(older.order_by("-id")[:_RUNS_PER_PAGE])
    context = {
        "section": "workflows",
        "workflow": workflow,
        "status": status,
        "statuses": Status.choices,
        "runs": page,
        "newer_than": page and matching.filter(pk__gt=page[0].pk).exists() and page[0].pk,
        "older_than": page and matching.filter(pk__lt=page[-1].pk).exists() and page[-1].pk,
        "is_unfinished": any(run.status in UNFINISHED for run in page),
    }
    return visit.render("workflows/history", context)


def _manage_queue(workflow: Workflow, form: QueryDict) -> None:
    # `through` is the last queued run that the page told of. Later ones were not asked about.
    through = parse_path_id(form.get("through") or "0")
    if "cancel" in form:
        runs.cancel_queued(workflow, through)
    elif "pause" in form or "resume" in form:
        workflows.set_paused(workflow.pk, "pause" in form, through)
    elif re.fullmatch(r"[0-9]{0,9}", limit := form.get("limit", "?").strip()):
        workflows.set_limit(workflow.pk, int(limit) if limit else None)
    else:
        raise InvalidInput("The limit is a whole number of runs an hour, or empty.")
