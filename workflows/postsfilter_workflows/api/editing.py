"""What the editor asks while a workflow is being built."""

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import INTEGER, TEXT, operation, record
from postsfilter.db import time_limit
from postsfilter.errors import PostsFilterError
from postsfilter.language import InvalidFilter
from postsfilter_workflows.api import shapes
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.api.choices import choices
from postsfilter_workflows.api.previews import preview
from postsfilter_workflows.definitions import builder
from postsfilter_workflows.models import NodeRun, Workflow
from postsfilter_workflows.runtime.items import read_items
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import timezone_of

_TAGS = ["Workflows"]


class Preview(AdminView):
    @operation(
        "preview_node", "Preview a list or a schedule", _TAGS, request=shapes.OneNode, responses={200: shapes.OBJECT}
    )
    def post(self, request: Request) -> Response:
        """A node that is not yet right is no fault of the request: the answer then has `error`."""
        body = self.body(shapes.OneNode)
        definition = builder.workflow("Preview", body["node"], timezone=body["timezone"])
        try:
            with time_limit():
                return Response(preview(definition.nodes[0], timezone_of(definition), body["quick"]))
        except (PostsFilterError, InvalidFilter) as error:
            return Response({"error": str(error)})


class Choices(AdminView):
    parameters = shapes.ChoiceParameters

    @operation(
        "list_choices",
        "Search for a picker",
        _TAGS,
        responses={200: shapes.listed(record(value=TEXT, label=TEXT, depth=INTEGER))},
    )
    def get(self, request: Request) -> Response:
        return Response({"results": choices(self.given["kind"], self.given["text"], self.guardian)})


class Samples(AdminView):
    @operation("list_samples", "Get each node's latest first item", _TAGS, responses={200: shapes.OBJECT})
    def get(self, request: Request, id: str) -> Response:
        workflow = self.row(Workflow.objects.all(), id)
        with_items = NodeRun.objects.filter(run__workflow=workflow, chunks__isnull=False).order_by("-id")
        rows = (with_items.filter(name=node["name"]).first() for node in workflow.draft["nodes"])
        return Response(
            {row.name: next(read_items(row))["json"] for row in rows if row and not runs.is_withheld(row.run, row.name)}
        )
