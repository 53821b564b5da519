"""Views of workflows, their versions, and the node types and templates to build them from."""

from dataclasses import asdict
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import list_serializer, operation, parse_path_id
from postsfilter.extensions import registry
from postsfilter.results import format_time
from postsfilter_workflows.api import serializers
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.api.serializers import PublishingSerializer, RestoringSerializer, WorkflowSerializer
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.gallery import new_from_template
from postsfilter_workflows.models import Version, Workflow
from postsfilter_workflows.nodes.registry import node_types
from postsfilter_workflows.services import runs, workflows
from postsfilter_workflows.services.redaction import secret_problems, without_secrets
from postsfilter_workflows.services.validation import validate_workflow

_TAG = "Workflows"


def _serialize_summary(workflow: Workflow) -> dict[str, Any]:
    next_run_at = workflow.next_run_at
    last_run = workflow.last_run
    published = workflow.published
    return {
        name: getattr(workflow, name)
        for name in ("id", "name", "state", "revision", "max_runs_per_hour", "is_over_limit")
    } | {
        "queued_runs": workflow.backlog["count"],
        "trigger_errors": {trigger.node: trigger.error for trigger in workflow.failing_triggers},
        "version": published and published.number,
        "has_unpublished_changes": not published or published.definition != workflow.draft,
        "next_run_at": next_run_at and format_time(next_run_at),
        "last_run": last_run and runs.describe(last_run),
    }


def _serialize_detail(workflow: Workflow) -> dict[str, Any]:
    return _serialize_summary(workflow) | {"definition": without_secrets(workflow.draft, for_storage=True)}


def _serialize_saved(workflow: Workflow) -> dict[str, Any]:
    """After a save, the notes warn of secrets that were typed into the draft."""
    notes = secret_problems(read_definition(workflow.draft))
    return _serialize_detail(workflow) | {"notes": [asdict(note) for note in notes]}


def _serialize_version(version: Version) -> dict[str, Any]:
    definition = without_secrets(version.definition, for_storage=True)
    return {"number": version.number, "created_at": format_time(version.created_at), "definition": definition}


class WorkflowListView(AdminView):
    @operation("list_workflows", "List workflows", _TAG, list_serializer(WorkflowSerializer))
    def get(self, request: Request) -> Response:
        queryset = Workflow.objects.select_related("published").order_by("key")
        return Response({"results": [_serialize_summary(workflow) for workflow in queryset]})

    @operation("create_workflow", "Make a draft", _TAG, {201: WorkflowSerializer}, serializers.NewWorkflowSerializer)
    def post(self, request: Request) -> Response:
        body = self.validate_body(serializers.NewWorkflowSerializer)
        if "template" in body:
            definition = new_from_template(body["template"], body.get("category", ""))
        else:
            definition = read_definition(body["definition"])
        return Response(_serialize_saved(workflows.create(definition, self.user)), 201)


class WorkflowDetailView(AdminView):
    @operation("get_workflow", "Get one, with its draft", _TAG, WorkflowSerializer)
    def get(self, request: Request, id: str) -> Response:
        return Response(_serialize_detail(self.get_object(Workflow.objects.all(), id)))

    @operation("save_workflow", "Save its draft", _TAG, WorkflowSerializer, serializers.NewDraftSerializer)
    def put(self, request: Request, id: str) -> Response:
        body = self.validate_body(serializers.NewDraftSerializer)
        workflow = workflows.save_draft(parse_path_id(id), read_definition(body["definition"]), body["revision"])
        return Response(_serialize_saved(workflow))

    @operation("delete_workflow", "Delete it and its runs", _TAG, {204: None})
    def delete(self, request: Request, id: str) -> Response:
        workflows.delete(parse_path_id(id))
        return Response(status=204)


class PublishView(AdminView):
    @operation("publish_workflow", "Check and publish its draft", _TAG, WorkflowSerializer, PublishingSerializer)
    def post(self, request: Request, id: str) -> Response:
        # The body is optional. One that is not JSON is ignored, as clients of 0.1.0 expect.
        options = self.validate_body(PublishingSerializer) if "json" in request.content_type else {}
        workflow, findings = workflows.publish(parse_path_id(id), self.user, **options)
        return Response(_serialize_detail(workflow) | {"notes": asdict(findings)["notes"]})


class PauseView(AdminView):
    @operation("pause_workflow", "Stop its triggers, and hold its queued runs", _TAG, WorkflowSerializer)
    def post(self, request: Request, id: str) -> Response:
        return Response(_serialize_detail(workflows.set_paused(parse_path_id(id), True)))


class ResumeView(AdminView):
    @operation("resume_workflow", "Start its triggers again", _TAG, WorkflowSerializer)
    def post(self, request: Request, id: str) -> Response:
        return Response(_serialize_detail(workflows.set_paused(parse_path_id(id), False)))


class LimitView(AdminView):
    @operation(
        "limit_workflow", "Set its limit on runs an hour", _TAG, WorkflowSerializer, serializers.RunLimitSerializer
    )
    def put(self, request: Request, id: str) -> Response:
        limit = self.validate_body(serializers.RunLimitSerializer)["max_runs_per_hour"]
        return Response(_serialize_detail(workflows.set_limit(parse_path_id(id), limit)))


class CancelQueuedView(AdminView):
    @operation("cancel_queued_runs", "Cancel all its queued runs", _TAG, serializers.CancelledSerializer)
    def post(self, request: Request, id: str) -> Response:
        return Response({"cancelled": runs.cancel_queued(self.get_object(Workflow.objects.all(), id))})


class VersionListView(AdminView):
    @operation("list_versions", "List its versions", _TAG, list_serializer(serializers.VersionSerializer))
    def get(self, request: Request, id: str) -> Response:
        versions = self.get_object(Workflow.objects.all(), id).versions.order_by("-number")
        return Response({"results": [_serialize_version(version) for version in versions]})


class RestoreView(AdminView):
    @operation("restore_version", "Make a version the draft", _TAG, WorkflowSerializer, RestoringSerializer)
    def post(self, request: Request, id: str) -> Response:
        workflow = self.get_object(Workflow.objects.all(), id)
        body = self.validate_body(RestoringSerializer)
        version = workflow.versions.filter(number=body["version"]).first()
        if version is None:
            raise self.guardian.not_found("version", body["version"])
        return Response(_serialize_saved(workflows.restore(version, body.get("revision"))))


class CheckView(AdminView):
    @operation(
        "check_workflow",
        "Check one without storing it",
        _TAG,
        serializers.FindingsSerializer,
        serializers.WithDefinitionSerializer,
    )
    def post(self, request: Request) -> Response:
        body = self.validate_body(serializers.WithDefinitionSerializer)
        return Response(asdict(validate_workflow(read_definition(body["definition"]))))


class NodeTypeListView(AdminView):
    @operation("list_node_types", "List node types", _TAG, serializers.ObjectListSerializer)
    def get(self, request: Request) -> Response:
        """Each operation has a JSON Schema of its parameters, and the `initial` ones for a new node on this site."""
        results = []
        for node_type in node_types().values():
            results.append(described := node_type.describe())
            for fields, each in zip(described["operations"], node_type.operations_by_name.values(), strict=True):
                fields["initial"] = each.initial_parameters() | each.new_node_parameters
        return Response({"results": results})


class TemplateListView(AdminView):
    @operation("list_templates", "List templates", _TAG, list_serializer(serializers.TemplateSerializer))
    def get(self, request: Request) -> Response:
        return Response({"results": serializers.TemplateSerializer(registry.templates.values(), many=True).data})
