"""Views of runs."""

from itertools import islice
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import list_serializer, operation, parse_path_id
from postsfilter.errors import Conflict, NotAllowed
from postsfilter_workflows.api import serializers
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.api.serializers import RestartRunSerializer, RunSerializer
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Run, Workflow
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.services import restarts, runs, waiting, workflows
from postsfilter_workflows.services.dry_runs import no_action_note
from postsfilter_workflows.services.withholding import WITHHELD

_TAG = "Runs"


def _serialize_run(run: Run) -> dict[str, object]:
    rows = runs.node_runs(run)
    return runs.describe(run) | {
        "nodes": {row.name: runs.describe_node(row) for row in rows},
        "note": no_action_note(run, rows),
        "waiting": waiting.explain_wait(run),
        "warnings": restarts.retry_advice(run).warnings,
    }


def _check_expected_version(workflow: Workflow, body: dict[str, Any]) -> None:
    workflows.check_revision(workflow, body.get("revision"))
    published = workflow.published and workflow.published.number
    if body.get("version", published) != published:
        raise Conflict("The published version has changed since this copy was opened. Reload it first.")


class StartRunView(AdminView):
    @operation("start_run", "Run a workflow", _TAG, {202: RunSerializer}, serializers.NewRunSerializer)
    def post(self, request: Request, id: str) -> Response:
        """The run is queued for a worker. Ask for it until it has a finished_at."""
        body = self.validate_body(serializers.NewRunSerializer)
        workflow = self.get_object(Workflow.objects.all(), id)
        _check_expected_version(workflow, body)
        definition, options = runs.runnable(workflow, body["draft"])
        if "until" in body:
            if body["until"] not in definition.by_name:
                raise self.guardian.not_found("node", body["until"])
            definition = definition.up_to(body["until"])
            options["until"] = body["until"]
        options.update(now=body.get("now"), dry_run=body["dry_run"], post_id=body.get("post_id"))
        return Response(_serialize_run(runs.start(definition, **options)), 202)


class RunListView(AdminView):
    params_serializer = serializers.RunParamsSerializer

    @operation("list_runs", "List runs, the latest first", _TAG, list_serializer(RunSerializer))
    def get(self, request: Request) -> Response:
        lookups = {"workflow_id": "workflow_id", "status": "status", "before_id": "id__lt"}
        filters = {lookup: self.params[name] for name, lookup in lookups.items() if name in self.params}
        latest = Run.objects.filter(**filters).order_by("-id")[: self.params["limit"]]
        return Response({"results": [runs.describe(run) for run in latest]})


class RunDetailView(AdminView):
    @operation("get_run", "Get one, with each node's log and timing", _TAG, RunSerializer)
    def get(self, request: Request, id: str) -> Response:
        return Response(_serialize_run(self.get_object(Run.objects.all(), id)))


class ItemListView(AdminView):
    params_serializer = serializers.ItemParamsSerializer

    @operation("list_items", "List a node's items", _TAG, serializers.ObjectListSerializer)
    def get(self, request: Request, id: str) -> Response:
        run = self.get_object(Run.objects.all(), id)
        row = next((row for row in runs.node_runs(run) if row.name == self.params["node"]), None)
        if row and row.is_withheld:
            raise NotAllowed(WITHHELD)
        if row is None or row.pk is None:
            raise self.guardian.not_found("node", self.params["node"])
        output = self.params.get("output")
        if output and output not in get_node_type(read_definition(run.definition).by_name[row.name]).outputs:
            raise self.guardian.not_found("output", output)
        items = runs.visible_items(row, output, self.params["offset"])
        return Response({"results": list(islice(items, self.params["limit"]))})


class CancelRunView(AdminView):
    @operation("cancel_run", "Cancel it", _TAG, RunSerializer)
    def post(self, request: Request, id: str) -> Response:
        runs.cancel(self.get_object(Run.objects.all(), id))
        return Response(_serialize_run(self.get_object(Run.objects.all(), id)))


class RetryRunView(AdminView):
    @operation("retry_run", "Retry it from the failed node", _TAG, RunSerializer)
    def post(self, request: Request, id: str) -> Response:
        return Response(_serialize_run(runs.retry(parse_path_id(id))))


class RestartRunView(AdminView):
    @operation("restart_run", "Start a new run in its place", _TAG, {202: RunSerializer}, RestartRunSerializer)
    def post(self, request: Request, id: str) -> Response:
        """The new run has the same time and post. It reads the forum again, on the workflow's current version."""
        body = self.validate_body(RestartRunSerializer)
        run = self.get_object(Run.objects.all(), id)
        if run.workflow:
            _check_expected_version(run.workflow, body)
        return Response(_serialize_run(restarts.restart(run, body["repeat_writes"])), 202)
