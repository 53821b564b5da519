"""Include this before `postsfilter.urls`, under the same prefix."""

from django.urls import path

from postsfilter_reports.api import views
from postsfilter_reports.web import reports, research
from postsfilter_reports.web.run_panel import run_panel
from postsfilter_workflows.web.runs import PANELS

app_name = "postsfilter_reports"

# The panel links to these pages, so it is added only where they are served.
PANELS.append(run_panel)

urlpatterns = [
    path("research/", research.research_form, name="research"),
    path("research/<int:run_id>/", research.findings, name="findings"),
    path("reports/", reports.report_list, name="list"),
    path("reports/new/", reports.report_form, name="new"),
    path("reports/<int:report_id>/", reports.report_form, name="report"),
    path("api/research/", views.ResearchListView.as_view()),
    path("api/research/query/", views.QuestionView.as_view()),
    path("api/research/<str:id>/", views.ResearchDetailView.as_view()),
    path("api/reports/", views.ReportListView.as_view()),
    path("api/reports/<str:id>/", views.ReportDetailView.as_view()),
    path("api/reports/<str:id>/runs/", views.RunReportView.as_view()),
]
