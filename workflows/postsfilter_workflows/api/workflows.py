from dataclasses import asdict
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import INTEGER, TEXT, TIME, operation, path_id, record
from postsfilter.results import format_time
from postsfilter_workflows.api import shapes
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.gallery import TEMPLATES
from postsfilter_workflows.models import Workflow
from postsfilter_workflows.nodes.registry import node_types
from postsfilter_workflows.services import runs, workflows
from postsfilter_workflows.services.redaction import typed_secrets
from postsfilter_workflows.services.validation import validate_workflow

_TAGS = ["Workflows"]
_ONE = {200: shapes.WORKFLOW}


def _outline(workflow: Workflow) -> dict[str, Any]:
    next_at, last_run, published = workflow.next_run_at, workflow.last_run, workflow.published
    return {name: getattr(workflow, name) for name in ("id", "name", "state", "revision")} | {
        "version": published and published.number,
        "has_unpublished_changes": not published or published.definition != workflow.draft,
        "next_run_at": next_at and format_time(next_at),
        "last_run": last_run and runs.describe(last_run),
    }


def _whole(workflow: Workflow) -> dict[str, Any]:
    return _outline(workflow) | {"definition": workflows.editable(workflow.draft)}


def _saved(workflow: Workflow) -> dict[str, Any]:
    return _whole(workflow) | {"notes": [asdict(flaw) for flaw in typed_secrets(read_definition(workflow.draft))]}


class WorkflowList(AdminView):
    @operation("list_workflows", "List workflows", _TAGS, responses={200: shapes.listed(shapes.WORKFLOW)})
    def get(self, request: Request) -> Response:
        return Response(
            {"results": [_outline(each) for each in Workflow.objects.select_related("published").order_by("key")]}
        )

    @operation("create_workflow", "Make a draft", _TAGS, request=shapes.NewWorkflow, responses={201: shapes.WORKFLOW})
    def post(self, request: Request) -> Response:
        body = self.body(shapes.NewWorkflow)
        if "template" in body:
            definition = TEMPLATES[body["template"]].build(body.get("category", ""))
        else:
            definition = read_definition(body["definition"])
        return Response(_saved(workflows.create(definition, self.login)), 201)


class WorkflowDetail(AdminView):
    @operation("get_workflow", "Get one, with its draft", _TAGS, responses=_ONE)
    def get(self, request: Request, id: str) -> Response:
        return Response(_whole(self.row(Workflow.objects.all(), id)))

    @operation("save_workflow", "Save its draft", _TAGS, request=shapes.NewDraft, responses=_ONE)
    def put(self, request: Request, id: str) -> Response:
        body = self.body(shapes.NewDraft)
        return Response(
            _saved(workflows.save_draft(path_id(id), read_definition(body["definition"]), body["revision"]))
        )

    @operation("delete_workflow", "Delete it and its runs", _TAGS, responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        workflows.delete(path_id(id))
        return Response(status=204)


class Publish(AdminView):
    @operation("publish_workflow", "Check and publish its draft", _TAGS, request=shapes.Publishing, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        # The body is optional, and 0.1.0 ignored one of any type.
        options = self.body(shapes.Publishing) if "json" in request.content_type else {}
        workflow, findings = workflows.publish(path_id(id), self.login, **options)
        return Response(_whole(workflow) | {"notes": asdict(findings)["notes"]})


class Pause(AdminView):
    @operation("pause_workflow", "Stop its triggers", _TAGS, request=None, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        return Response(_whole(workflows.set_paused(path_id(id), True)))


class Resume(AdminView):
    @operation("resume_workflow", "Start its triggers again", _TAGS, request=None, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        return Response(_whole(workflows.set_paused(path_id(id), False)))


class Versions(AdminView):
    @operation(
        "list_versions",
        "List its versions",
        _TAGS,
        responses={200: shapes.listed(record(number=INTEGER, created_at=TIME, definition=shapes.OBJECT))},
    )
    def get(self, request: Request, id: str) -> Response:
        versions = self.row(Workflow.objects.all(), id).versions.order_by("-number")
        return Response(
            {
                "results": [
                    {
                        "number": each.number,
                        "created_at": format_time(each.created_at),
                        "definition": workflows.editable(each.definition),
                    }
                    for each in versions
                ]
            }
        )


class Restore(AdminView):
    @operation("restore_version", "Make a version the draft", _TAGS, request=shapes.Restoring, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        workflow, body = self.row(Workflow.objects.all(), id), self.body(shapes.Restoring)
        version = workflow.versions.filter(number=body["version"]).first()
        if version is None:
            raise self.guardian.not_found("version", body["version"])
        return Response(_saved(workflows.restore(version, body.get("revision"))))


class Check(AdminView):
    @operation(
        "check_workflow",
        "Check one without storing it",
        _TAGS,
        request=shapes.WithDefinition,
        responses={200: shapes.FINDINGS},
    )
    def post(self, request: Request) -> Response:
        return Response(asdict(validate_workflow(read_definition(self.body(shapes.WithDefinition)["definition"]))))


class NodeTypes(AdminView):
    @operation("list_node_types", "List node types", _TAGS, responses={200: shapes.listed(shapes.OBJECT)})
    def get(self, request: Request) -> Response:
        """Each operation has a JSON Schema of its parameters."""
        return Response({"results": [node_type.describe() for node_type in node_types().values()]})


class Templates(AdminView):
    @operation(
        "list_templates",
        "List templates",
        _TAGS,
        responses={200: shapes.listed(record(key=TEXT, name=TEXT, description=TEXT))},
    )
    def get(self, request: Request) -> Response:
        return Response(
            {
                "results": [
                    {"key": each.key, "name": each.name, "description": each.description} for each in TEMPLATES.values()
                ]
            }
        )
