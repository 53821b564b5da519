from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from postsfilter.api import actions, changes, filters, posts, saved_filters, schema, summary, topics
from postsfilter.api.costs import costly
from postsfilter.api.errors import errors_body
from postsfilter.language import Problem


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    hint = "The schema lists them all." if request.path.endswith("/") else "Every route ends in a slash."
    return JsonResponse(errors_body(Problem(f"The API has no such route. {hint}")), status=404)


urlpatterns = [
    path("posts/", posts.PostListView.as_view(), name="api-posts"),
    path("posts/count/", costly(posts.PostCountView.as_view()), name="api-count"),
    path("posts/stats/", costly(posts.PostStatsView.as_view()), name="api-stats"),
    path("posts/summary/", costly(summary.PostSummaryView.as_view()), name="api-summary"),
    path("posts/export/", costly(posts.PostExportView.as_view()), name="api-export"),
    path("posts/<str:id>/", posts.PostDetailView.as_view(), name="api-post"),
    path("changes/", changes.ChangeListView.as_view(), name="api-changes"),
    path("filters/", filters.FilterListView.as_view(), name="api-filters"),
    path("filters/validate/", filters.ValidateView.as_view(), name="api-validate"),
    path("filters/complete/", filters.CompleteView.as_view(), name="api-complete"),
    path("filters/<str:key>/values/", filters.SuggestView.as_view(), name="api-suggest"),
    path("saved-filters/", saved_filters.SavedFilterListView.as_view(), name="api-saved-filters"),
    path("saved-filters/<str:id>/", saved_filters.SavedFilterDetailView.as_view(), name="api-saved-filter"),
    path("topics/", costly(topics.TopicListView.as_view()), name="api-topics"),
    path("topics/tags/", topics.BulkTopicTagsView.as_view(), name="api-bulk-tags"),
    path("topics/<str:id>/", topics.TopicDetailView.as_view(), name="api-topic"),
    path("topics/<str:id>/replies/", topics.ReplyView.as_view(), name="api-replies"),
    path("topics/<str:id>/tags/", topics.TopicTagsView.as_view(), name="api-tags"),
    *actions.build_routes(),
    path("schema/", schema.SchemaView.as_view(), name="api-schema"),
    re_path("", unknown_route),
]
