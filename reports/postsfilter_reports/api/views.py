"""Views of research and stored reports."""

from functools import partial
from typing import Any

from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import operation
from postsfilter_reports import research, stored
from postsfilter_reports.api import cancellation, serializers
from postsfilter_reports.models import Report
from postsfilter_reports.research import questions
from postsfilter_reports.stored.workflow import read_settings
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.api.serializers import ObjectListSerializer, RunSerializer
from postsfilter_workflows.services import runs, workflows

_TAG = "Reports"
_MAX_RUNS = 50


def _serialize(report: Report) -> dict[str, Any]:
    ids = {"id": report.pk, "workflow_id": report.workflow_id, "revision": report.workflow.revision}
    return {**ids, **read_settings(report)}


class ResearchListView(AdminView):
    @operation("start_research", "Start research", _TAG, {202: dict}, serializers.ResearchBodySerializer)
    def post(self, request: Request) -> Response:
        run = research.start(**self.validate_body(serializers.ResearchBodySerializer))
        return Response(research.describe(run), 202)


class ResearchDetailView(AdminView):
    @operation("get_research", "Get its progress or result", _TAG, dict)
    def get(self, request: Request, id: str) -> Response:
        return Response(research.describe(self.get_object(research.all_runs(), id)))


class QuestionView(AdminView):
    @operation("suggest_query", "Turn a question into a query", _TAG, dict, serializers.QuestionBodySerializer)
    def post(self, request: Request) -> HttpResponseBase:
        body = self.validate_body(serializers.QuestionBodySerializer)
        suggest = partial(questions.suggest_query, body["question"])
        if body["keep_alive"]:
            return cancellation.keep_alive_response(request._request, suggest)
        return Response(cancellation.run_while_connected(suggest))


class ReportListView(AdminView):
    @operation("list_reports", "List reports", _TAG, ObjectListSerializer)
    def get(self, request: Request) -> Response:
        return Response({"results": list(map(_serialize, Report.objects.select_related("workflow").order_by("id")))})

    @operation("create_report", "Store and schedule a report", _TAG, {201: dict}, serializers.ReportBodySerializer)
    def post(self, request: Request) -> Response:
        report = stored.save(self.validate_body(serializers.ReportBodySerializer), owner=self.user)
        return Response(_serialize(report), 201)


class ReportDetailView(AdminView):
    @operation("get_report", "Get one, with its history", _TAG, dict)
    def get(self, request: Request, id: str) -> Response:
        report = self.get_object(Report.objects.all(), id)
        latest = report.workflow.runs.order_by("-id")[:_MAX_RUNS]
        return Response(_serialize(report) | {"runs": [runs.describe(run) for run in latest]})

    @operation("save_report", "Change it", _TAG, dict, serializers.ReportBodySerializer)
    def put(self, request: Request, id: str) -> Response:
        body = self.validate_body(serializers.ReportBodySerializer)
        return Response(_serialize(stored.save(body, self.get_object(Report.objects.all(), id))))

    @operation("delete_report", "Delete it", _TAG, {204: None})
    def delete(self, request: Request, id: str) -> Response:
        workflows.delete(self.get_object(Report.objects.all(), id).workflow_id)
        return Response(status=204)


class RunReportView(AdminView):
    @operation("run_report", "Run or preview it now", _TAG, {202: RunSerializer}, serializers.ReportRunBodySerializer)
    def post(self, request: Request, id: str) -> Response:
        report = self.get_object(Report.objects.all(), id)
        run = stored.start(report, **self.validate_body(serializers.ReportRunBodySerializer))
        return Response(runs.describe(run), 202)
