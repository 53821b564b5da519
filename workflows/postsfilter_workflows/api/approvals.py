"""Views of requests for approval. Unlike the rest of this API, they are for anyone whom a workflow names."""

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import ApiView, list_serializer, operation, parse_path_id
from postsfilter_workflows.api.serializers import ApprovalSerializer, DecisionSerializer
from postsfilter_workflows.services import approvals

_TAG = "Runs"
_MAX_LISTED = 100


class ApprovalListView(ApiView):
    token_scope = "workflows"

    @operation(
        "list_approvals", "List the oldest 100 open requests for approval", _TAG, list_serializer(ApprovalSerializer)
    )
    def get(self, request: Request) -> Response:
        oldest = approvals.list_open(self.guardian)[:_MAX_LISTED]
        return Response({"results": [approvals.describe(approval, self.guardian) for approval in oldest]})


class ApprovalView(ApiView):
    token_scope = "workflows"

    @operation("get_approval", "Get a request, with what it would do", _TAG, ApprovalSerializer)
    def get(self, request: Request, id: str) -> Response:
        return Response(approvals.describe(approvals.get_approval(self.guardian, parse_path_id(id)), self.guardian))

    @operation("decide_approval", "Approve or reject it", _TAG, {204: None}, DecisionSerializer)
    def post(self, request: Request, id: str) -> Response:
        approvals.decide(self.guardian, parse_path_id(id), self.validate_body(DecisionSerializer)["approve"])
        return Response(status=204)
