"""Include this before `postsfilter.urls`, under the same prefix."""

from django.urls import path

from postsfilter_workflows.api import editing, runs, workflows
from postsfilter_workflows.web import runs as run_pages
from postsfilter_workflows.web import workflows as pages

app_name = "postsfilter_workflows"

urlpatterns = [
    path("workflows/", pages.workflow_list, name="list"),
    path("workflows/<int:workflow_id>/", pages.editor, name="editor"),
    path("workflows/<int:workflow_id>/export/", pages.export, name="export"),
    path("workflows/<int:workflow_id>/runs/", run_pages.history, name="history"),
    path("workflows/runs/<int:run_id>/", run_pages.run_detail, name="run"),
    path("api/workflows/", workflows.WorkflowList.as_view()),
    path("api/workflows/check/", workflows.Check.as_view()),
    path("api/workflows/preview/", editing.Preview.as_view()),
    path("api/workflows/choices/", editing.Choices.as_view()),
    path("api/workflows/templates/", workflows.Templates.as_view()),
    path("api/workflows/<str:id>/", workflows.WorkflowDetail.as_view()),
    path("api/workflows/<str:id>/publish/", workflows.Publish.as_view()),
    path("api/workflows/<str:id>/pause/", workflows.Pause.as_view()),
    path("api/workflows/<str:id>/resume/", workflows.Resume.as_view()),
    path("api/workflows/<str:id>/versions/", workflows.Versions.as_view()),
    path("api/workflows/<str:id>/restore/", workflows.Restore.as_view()),
    path("api/workflows/<str:id>/runs/", runs.StartRun.as_view()),
    path("api/workflows/<str:id>/samples/", editing.Samples.as_view()),
    path("api/runs/", runs.RunList.as_view()),
    path("api/runs/<str:id>/", runs.RunDetail.as_view()),
    path("api/runs/<str:id>/items/", runs.Items.as_view()),
    path("api/runs/<str:id>/cancel/", runs.Cancel.as_view()),
    path("api/runs/<str:id>/retry/", runs.Retry.as_view()),
    path("api/runs/<str:id>/restart/", runs.Restart.as_view()),
    path("api/node-types/", workflows.NodeTypes.as_view()),
]
