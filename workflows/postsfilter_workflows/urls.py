"""Include this before `postsfilter.urls`, under the same prefix."""

from django.urls import path, re_path

from postsfilter_workflows.api import approvals, editing, runs, workflows
from postsfilter_workflows.web import approvals as approval_pages
from postsfilter_workflows.web import pictures, webhooks
from postsfilter_workflows.web import runs as run_pages
from postsfilter_workflows.web import workflows as pages

app_name = "postsfilter_workflows"

urlpatterns = [
    path("workflows/", pages.workflow_list, name="list"),
    path("workflows/<int:workflow_id>/", pages.editor, name="editor"),
    path("workflows/<int:workflow_id>/export/", pages.export, name="export"),
    path("workflows/<int:workflow_id>/runs/", run_pages.history, name="history"),
    path("workflows/runs/<int:run_id>/", run_pages.run_detail, name="run"),
    re_path(r"^workflows/pictures/(?P<key>[0-9a-f]{32})\.png$", pictures.picture, name="picture"),
    path("approvals/", approval_pages.approval_list, name="approvals"),
    path("approvals/<int:approval_id>/", approval_pages.approval, name="approval"),
    path("hooks/workflows/<int:workflow_id>/", webhooks.receive, name="webhook"),
    path("api/approvals/", approvals.ApprovalListView.as_view()),
    path("api/approvals/<str:id>/", approvals.ApprovalView.as_view()),
    path("api/workflows/", workflows.WorkflowListView.as_view()),
    path("api/workflows/check/", workflows.CheckView.as_view()),
    path("api/workflows/preview/", editing.PreviewView.as_view()),
    path("api/workflows/choices/", editing.ChoiceListView.as_view()),
    path("api/workflows/templates/", workflows.TemplateListView.as_view()),
    path("api/workflows/<str:id>/", workflows.WorkflowDetailView.as_view()),
    path("api/workflows/<str:id>/publish/", workflows.PublishView.as_view()),
    path("api/workflows/<str:id>/pause/", workflows.PauseView.as_view()),
    path("api/workflows/<str:id>/resume/", workflows.ResumeView.as_view()),
    path("api/workflows/<str:id>/limit/", workflows.LimitView.as_view()),
    path("api/workflows/<str:id>/cancel-queued/", workflows.CancelQueuedView.as_view()),
    path("api/workflows/<str:id>/versions/", workflows.VersionListView.as_view()),
    path("api/workflows/<str:id>/restore/", workflows.RestoreView.as_view()),
    path("api/workflows/<str:id>/runs/", runs.StartRunView.as_view()),
    path("api/workflows/<str:id>/samples/", editing.SampleListView.as_view()),
    path("api/runs/", runs.RunListView.as_view()),
    path("api/runs/<str:id>/", runs.RunDetailView.as_view()),
    path("api/runs/<str:id>/items/", runs.ItemListView.as_view()),
    path("api/runs/<str:id>/cancel/", runs.CancelRunView.as_view()),
    path("api/runs/<str:id>/retry/", runs.RetryRunView.as_view()),
    path("api/runs/<str:id>/restart/", runs.RestartRunView.as_view()),
    path("api/node-types/", workflows.NodeTypeListView.as_view()),
]
