from itertools import islice

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api.base import path_id
from postsfilter.api.openapi import operation
from postsfilter.errors import NotAllowed
from postsfilter_workflows import runs
from postsfilter_workflows.api import shapes
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.items import read_items
from postsfilter_workflows.models import Run, Workflow

_TAGS = ["Runs"]
_ONE = {200: shapes.RUN}


def _whole(run: Run) -> dict[str, object]:
    return runs.describe(run) | {"nodes": {row.name: runs.describe_node(row) for row in runs.node_runs(run)}}


class StartRun(AdminView):
    @operation("start_run", "Run a workflow", _TAGS, request=shapes.NewRun, responses={202: shapes.RUN})
    def post(self, request: Request, id: str) -> Response:
        """The run is queued for a worker. Ask for it until its status is neither queued nor running."""
        body = self.body(shapes.NewRun)
        definition, ties = runs.runnable(self.row(Workflow.objects.all(), id), body["draft"])
        if "until" in body:
            if body["until"] not in definition.by_name:
                raise self.guardian.not_found("node", body["until"])
            definition = definition.up_to(body["until"])
        return Response(_whole(runs.start(definition, now=body.get("now"), dry_run=body["dry_run"], **ties)), 202)


class RunList(AdminView):
    parameters = shapes.RunParameters

    @operation("list_runs", "List runs, the latest first", _TAGS, responses={200: shapes.listed(shapes.RUN)})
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
    parameters = shapes.ItemParameters

    @operation("list_items", "List a node's items", _TAGS, responses={200: shapes.listed(shapes.OBJECT)})
    def get(self, request: Request, id: str) -> Response:
        row = self.row(Run.objects.all(), id).nodes.filter(name=self.given["node"]).first()
        if row is None:
            raise self.guardian.not_found("node", self.given["node"])
        if runs.is_withheld(row.run):
            raise NotAllowed(runs.WITHHELD)
        return Response({"results": list(islice(read_items(row, offset=self.given["offset"]), self.given["limit"]))})


class Cancel(AdminView):
    @operation("cancel_run", "Cancel it", _TAGS, request=None, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        runs.cancel(self.row(Run.objects.all(), id))
        return Response(_whole(self.row(Run.objects.all(), id)))


class Retry(AdminView):
    @operation("retry_run", "Retry it from the failed node", _TAGS, request=None, responses=_ONE)
    def post(self, request: Request, id: str) -> Response:
        return Response(_whole(runs.retry(path_id(id))))
