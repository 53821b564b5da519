"""Include this before `postsfilter.urls`, under the same prefix."""

from django.urls import path

from postsfilter_reports import api, pages, research_pages
from postsfilter_reports.run_panel import run_panel
from postsfilter_workflows.web.runs import PANELS

app_name = "postsfilter_reports"

# The panel links to these pages, so it is added only where they are served.
PANELS.append(run_panel)

urlpatterns = [
    path("research/", research_pages.research_form, name="research"),
    path("research/<int:run_id>/", research_pages.findings, name="findings"),
    path("reports/", pages.report_list, name="list"),
    path("reports/new/", pages.report_form, name="new"),
    path("reports/<int:report_id>/", pages.report_form, name="report"),
    path("api/research/", api.ResearchList.as_view()),
    path("api/research/query/", api.Question.as_view()),
    path("api/research/<str:id>/", api.ResearchDetail.as_view()),
    path("api/reports/", api.ReportList.as_view()),
    path("api/reports/<str:id>/", api.ReportDetail.as_view()),
    path("api/reports/<str:id>/runs/", api.ReportRuns.as_view()),
]
