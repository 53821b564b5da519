"""The list of workflows, the ways to make one, and the editor's page."""

import json
from itertools import count
from urllib.parse import urljoin

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import slugify

from postsfilter.content import MAX_BODY_BYTES
from postsfilter.errors import InvalidInput
from postsfilter.extensions import registry
from postsfilter.web import Visit
from postsfilter_workflows import gallery
from postsfilter_workflows.definitions import builder
from postsfilter_workflows.definitions.definition import Definition, Node, read_content, read_definition
from postsfilter_workflows.delivery.discourse import default_address
from postsfilter_workflows.models import Run, Status, Workflow
from postsfilter_workflows.services import approvals, labels, workflows
from postsfilter_workflows.services.exposure import find_exposures
from postsfilter_workflows.services.redaction import without_secrets
from postsfilter_workflows.web.decorators import admin_page

_UNTITLED = "Untitled workflow"


@admin_page("GET", "POST")
def workflow_list(visit: Visit) -> HttpResponseBase:
    if visit.request.method != "POST":
        return _render_list(visit)
    try:
        return _create_and_open(visit, _requested_definition(visit))
    except InvalidInput as error:
        return _render_list(visit, labels.with_labels(str(error)))


@admin_page("GET", "POST")
def editor(visit: Visit, workflow_id: int) -> HttpResponseBase:
    workflow = visit.caller.get(Workflow.objects.all(), workflow_id)
    if visit.request.method != "POST":
        context = {
            "section": "workflows",
            "workflow": workflow,
            "labels": {"labels": labels.all_labels(), "pattern": labels.NAME_PATTERN.pattern},
            "webhook_url": urljoin(
                visit.absolute_url("explorer"), reverse("postsfilter_workflows:webhook", args=[workflow.pk])
            ),
            "node_settings": Node.model_json_schema()["properties"],
        }
        return visit.render("workflows/editor", context)
    if "delete" not in visit.request.POST:
        return _create_and_open(visit, read_definition(workflow.draft))
    workflows.delete(workflow.pk)
    return redirect("postsfilter_workflows:list")


@admin_page("GET")
def export(visit: Visit, workflow_id: int) -> HttpResponseBase:
    workflow = visit.caller.get(Workflow.objects.all(), workflow_id)
    text = json.dumps(without_secrets(workflow.draft), indent=2, ensure_ascii=False)
    disposition = f'attachment; filename="{slugify(workflow.name) or "workflow"}.json"'
    return HttpResponse(text, content_type="application/json", headers={"Content-Disposition": disposition})


def _render_list(visit: Visit, error: str = "") -> HttpResponseBase:
    latest = Run.objects.order_by("-id")
    tree = visit.caller.categories()
    missed = latest.exclude(cause__in=Run.BY_HAND).filter(status__in=[Status.ERROR, Status.SKIPPED])
    context = {
        "section": "workflows",
        "error": error,
        "workflows": Workflow.objects.select_related("published").order_by("key"),
        "approvals": approvals.list_open(visit.caller),
        "exposures": list(find_exposures(visit.caller)),
        "missed_runs": missed[:10],
        "runs": latest[:10],
        "forum_address": default_address(),
        "templates": registry.templates.values(),
        "categories": sorted((tree.full_name(row), tree.query_value(row)) for row in tree if not row.deleted),
    }
    return visit.render("workflows/list", context, status=400 if error else 200)


def _requested_definition(visit: Visit) -> Definition:
    form = visit.request.POST
    if file := visit.request.FILES.get("file"):
        return read_content(file.read(MAX_BODY_BYTES + 1), str(file.name))
    if form.get("template") in registry.templates:
        return gallery.new_from_template(form["template"], form.get("category", ""))
    if "query" not in form:
        return builder.workflow(_UNTITLED)
    # Made from the explorer: the node lists the same posts, whispers included, as the same actor.
    listing = {"operation": "list", "query": form["query"].replace("\r\n", "\n"), "post_type": "all"}
    listing |= {"actor_username": form["actor"]} if form.get("actor") else {}
    return builder.workflow(
        _UNTITLED, builder.node("Manual", "trigger:manual"), builder.node("Posts", "action:post", listing)
    )


def _create_and_open(visit: Visit, definition: Definition) -> HttpResponseBase:
    names = (definition.name if number == 1 else f"{definition.name[:90]} {number}" for number in count(1))
    definition.name = next(name for name in names if workflows.find(name) is None)
    return redirect("postsfilter_workflows:editor", workflows.create(definition, visit.request.user).pk)
