"""The pages of workflows and their runs."""

import json
from itertools import islice

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.authors import refuse
from postsfilter.web.pages import Visit, page
from postsfilter_workflows import runs
from postsfilter_workflows.api.base import ADMINS_ONLY
from postsfilter_workflows.items import read_items
from postsfilter_workflows.models import UNFINISHED, Run, Status, Workflow

_ITEMS_SHOWN = 5
_CHARACTERS_SHOWN = 20_000


def _admit(visit: Visit) -> None:
    if not visit.caller.is_admin:
        raise refuse(visit.caller, ADMINS_ONLY)


@page("GET", needs_login=True)
def workflow_list(visit: Visit) -> HttpResponseBase:
    _admit(visit)
    latest = Run.objects.order_by("-id")
    unwatched = latest.filter(cause__in=[Run.Cause.SCHEDULE, Run.Cause.POST], status__in=[Status.ERROR, Status.SKIPPED])
    context = {"workflows": Workflow.objects.order_by("key"), "troubled": unwatched[:10], "runs": latest[:20]}
    return visit.render("workflows/list", {"section": "workflows", **context})


@page("GET", "POST", needs_login=True)
def run_detail(visit: Visit, run_id: int) -> HttpResponseBase:
    _admit(visit)
    run = visit.caller.get(Run.objects.all(), run_id)
    if visit.request.method == "POST":
        if "cancel" in visit.request.POST:
            runs.cancel(run)
        else:
            runs.retry(run.pk)
        return redirect("postsfilter_workflows:run", run.pk)
    nodes = [
        {
            "row": row,
            "count": sum(row.outputs.values()),
            "sample": json.dumps(
                list(islice(read_items(row), _ITEMS_SHOWN)) if row.pk else [], indent=2, ensure_ascii=False
            )[:_CHARACTERS_SHOWN],
        }
        for row in runs.node_runs(run)
    ]
    return visit.render(
        "workflows/run", {"section": "workflows", "run": run, "nodes": nodes, "is_unfinished": run.status in UNFINISHED}
    )
