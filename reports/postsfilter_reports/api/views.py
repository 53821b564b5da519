"""The REST API of research and reports, for admins only."""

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
from postsfilter_reports.stored.workflow import settings_of
from postsfilter_workflows.api.base import AdminView
from postsfilter_workflows.api.shapes import OBJECT, RUN, listed
from postsfilter_workflows.services import runs, workflows

_TAGS = ["Reports"]
_HISTORY = 50


def _as_json(report: Report) -> dict[str, Any]:
    return {
        "id": report.pk,
        "workflow_id": report.workflow_id,
        "revision": report.workflow.revision,
        **settings_of(report),
    }


class ResearchList(AdminView):
    @operation("start_research", "Start research", _TAGS, request=serializers.ResearchBody, responses={202: OBJECT})
    def post(self, request: Request) -> Response:
        return Response(research.describe(research.start(**self.body(serializers.ResearchBody))), 202)


class ResearchDetail(AdminView):
    @operation("get_research", "Get its progress or result", _TAGS, responses={200: OBJECT})
    def get(self, request: Request, id: str) -> Response:
        return Response(research.describe(self.row(research.all_runs(), id)))


class Question(AdminView):
    @operation(
        "suggest_query",
        "Turn a question into a query",
        _TAGS,
        request=serializers.QuestionBody,
        responses={200: OBJECT},
    )
    def post(self, request: Request) -> HttpResponseBase:
        body = self.body(serializers.QuestionBody)
        suggest = partial(questions.suggest_query, body["question"])
        if body["keep_alive"]:
            return cancellation.kept_alive(request._request, suggest)
        return Response(cancellation.while_connected(suggest))


class ReportList(AdminView):
    @operation("list_reports", "List reports", _TAGS, responses={200: listed(OBJECT)})
    def get(self, request: Request) -> Response:
        return Response({"results": list(map(_as_json, Report.objects.select_related("workflow").order_by("id")))})

    @operation(
        "create_report", "Store and schedule a report", _TAGS, request=serializers.ReportBody, responses={201: OBJECT}
    )
    def post(self, request: Request) -> Response:
        return Response(_as_json(stored.save(self.body(serializers.ReportBody), owner=self.login)), 201)


class ReportDetail(AdminView):
    @operation("get_report", "Get one, with its history", _TAGS, responses={200: OBJECT})
    def get(self, request: Request, id: str) -> Response:
        report = self.row(Report.objects.all(), id)
        return Response(
            _as_json(report) | {"runs": list(map(runs.describe, report.workflow.runs.order_by("-id")[:_HISTORY]))}
        )

    @operation("save_report", "Change it", _TAGS, request=serializers.ReportBody, responses={200: OBJECT})
    def put(self, request: Request, id: str) -> Response:
        return Response(_as_json(stored.save(self.body(serializers.ReportBody), self.row(Report.objects.all(), id))))

    @operation("delete_report", "Delete it", _TAGS, responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        workflows.delete(self.row(Report.objects.all(), id).workflow_id)
        return Response(status=204)


class ReportRuns(AdminView):
    @operation("run_report", "Run or preview it now", _TAGS, request=serializers.ReportRunBody, responses={202: RUN})
    def post(self, request: Request, id: str) -> Response:
        run = stored.start(self.row(Report.objects.all(), id), **self.body(serializers.ReportRunBody))
        return Response(runs.describe(run), 202)
