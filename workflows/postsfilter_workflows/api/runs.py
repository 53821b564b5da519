from itertools import islice
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import operation, path_id
from postsfilter.errors import Conflict, NotAllowed
from postsfilter_workflows.api import run_shapes
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.api.shapes import OBJECT, listed
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Run, Workflow
from postsfilter_workflows.nodes.registry import type_of
from postsfilter_workflows.services import restarts, runs, workflows
from postsfilter_workflows.services.dry_runs import no_action_note
from postsfilter_workflows.services.withholding import WITHHELD

_TAGS = ["Runs"]
_ONE = {200: run_shapes.RUN}


def _whole(run: Run) -> dict[str, object]:
    rows = runs.node_runs(run)
    return runs.describe(run) | {
        "nodes": {row.name: runs.describe_node(row) for row in rows},
        "note": no_action_note(run, rows),
        "warnings": restarts.retry_advice(run).warnings,
    }


def _check_expected(workflow: Workflow, body: dict[str, Any]) -> None:
    workflows.check_revision(workflow, body.get("revision"))
    published = workflow.published and workflow.published.number
    if body.get("version", published) != published:
        raise Conflict("The published version has changed since this copy was opened. Reload it first.")


class StartRun(AdminView):
    @operation("start_run", "Run a workflow", _TAGS, request=run_shapes.NewRun, responses={202: run_shapes.RUN})
    def post(self, request: Request, id: str) -> Response:
        """The run is queued for a worker. Ask for it until its status is neither queued nor running."""
        body = self.body(run_shapes.NewRun)
        workflow = self.row(Workflow.objects.all(), id)
        _check_expected(workflow, body)
        definition, ties = runs.runnable(workflow, body["draft"])
        if "until" in body:
            if body["until"] not in definition.by_name:
                raise self.guardian.not_found("node", body["until"])
            definition, ties["until"] = definition.up_to(body["until"]), body["until"]
        run = runs.start(definition, now=body.get("now"), dry_run=body["dry_run"], post_id=body.get("post_id"), **ties)
        return Response(_whole(run), 202)


class RunList(AdminView):
    parameters = run_shapes.RunParameters

    @operation("list_runs", "List runs, the latest first", _TAGS, responses={200: listed(run_shapes.RUN)})
    def get(self, request: Request) -> Response:
        lookups = {"workflow_id": "workflow_id", "status": "status", "before_id": "id__lt"}
        found = Run.objects.filter(
            **{lookup: self.given[name] for name, lookup in lookups.items() if name in self.given}
        )
        return Response({"results": [runs.describe(run) for run in found.order_by("-id")[: self.given["limit"]]]})


class RunDetail(AdminView):
    @operation("get_run", "Get one, with each node's log and timing", _TAGS, responses=_ONE)
    def get(self, request: Request, id: str) -> Response:
        return Response(_whole(self.row(Run.objects.all(), id)))


class Items(AdminView):
    parameters = run_shapes.ItemParameters

    @operation("list_items", "List a node's items", _TAGS, responses={200: listed(OBJECT)})
    def get(self, request: Request, id: str) -> Response:
        run = self.row(Run.objects.all(), id)
        row = next((row for row in runs.node_runs(run) if row.name == self.given["node"]), None)
        if row and row.is_withheld:
            raise NotAllowed(WITHHELD)
        if row is None or row.pk is None:
            raise self.guardian.not_found("node", self.given["node"])
        output = self.given.get("output")
        if output and output not in type_of(read_definition(run.definition).by_name[row.name]).outputs:
            raise self.guardian.not_found("output", output)
        items = runs.items_of(row, output, self.given["offset"])
        return Response({"results": list(islice(items, self.given["limit"]))})


class Cancel(AdminView):
    @operation("cancel_run", "Cancel it", _TAGS, request=None, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        runs.cancel(self.row(Run.objects.all(), id))
        return Response(_whole(self.row(Run.objects.all(), id)))


class Retry(AdminView):
    @operation("retry_run", "Retry it from the failed node", _TAGS, request=None, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        return Response(_whole(runs.retry(path_id(id))))


class Restart(AdminView):
    @operation(
        "restart_run",
        "Start a new run in its place",
        _TAGS,
        request=run_shapes.RestartRun,
        responses={202: run_shapes.RUN},
    )
    def post(self, request: Request, id: str) -> Response:
        """The new run has the same time and post. It reads the forum again, on the workflow's current version."""
        body, run = self.body(run_shapes.RestartRun), self.row(Run.objects.all(), id)
        if run.workflow:
            _check_expected(run.workflow, body)
        return Response(_whole(restarts.restart(run, body["repeat_writes"])), 202)
