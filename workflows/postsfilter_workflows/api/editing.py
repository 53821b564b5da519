"""Views that the workflow editor calls: previews, picker choices and sample items."""

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import list_serializer, operation
from postsfilter.db import time_limit
from postsfilter.errors import PostsFilterError
from postsfilter_workflows.api import serializers
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.api.choices import search_choices
from postsfilter_workflows.api.previews import preview
from postsfilter_workflows.definitions import builder
from postsfilter_workflows.models import NodeRun, Workflow
from postsfilter_workflows.runtime.items import read_items
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import get_timezone

_TAG = "Workflows"


class PreviewView(AdminView):
    @operation("preview_node", "Preview a list or a schedule", _TAG, dict, serializers.OneNodeSerializer)
    def post(self, request: Request) -> Response:
        """A node that is not valid yet still gets status 200, with `error` in the response."""
        body = self.validate_body(serializers.OneNodeSerializer)
        definition = builder.workflow("Preview", body["node"], timezone=body["timezone"])
        try:
            with time_limit():
                return Response(preview(definition.nodes[0], get_timezone(definition), body["quick"]))
        except PostsFilterError as error:
            return Response({"error": str(error)})


class ChoiceListView(AdminView):
    params_serializer = serializers.ChoiceParamsSerializer

    @operation("list_choices", "Search for a picker", _TAG, list_serializer(serializers.ChoiceSerializer))
    def get(self, request: Request) -> Response:
        return Response({"results": search_choices(self.params["kind"], self.params["text"], self.guardian)})


class SampleListView(AdminView):
    @operation("list_samples", "Get each node's latest first item", _TAG, dict)
    def get(self, request: Request, id: str) -> Response:
        workflow = self.get_object(Workflow.objects.all(), id)
        with_items = NodeRun.objects.filter(run__workflow=workflow, chunks__isnull=False).order_by("-id")
        rows = (with_items.filter(name=node["name"]).first() for node in workflow.draft["nodes"])
        return Response(
            {row.name: next(read_items(row))["json"] for row in rows if row and not runs.is_withheld(row.run, row.name)}
        )
