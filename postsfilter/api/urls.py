from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from postsfilter.api import export, filters, posts, saved, schema, topics
from postsfilter.api.errors import errors_body
from postsfilter.language import Problem


@csrf_exempt
def no_route(request: HttpRequest) -> JsonResponse:
    hint = "The schema lists them all." if request.path.endswith("/") else "Every route ends in a slash."
    return JsonResponse(errors_body(Problem(f"The API has no such route. {hint}")), status=404)


urlpatterns = [
    path("posts/", posts.PostList.as_view(), name="api-posts"),
    path("posts/count/", posts.PostCount.as_view(), name="api-count"),
    path("posts/stats/", posts.PostStats.as_view(), name="api-stats"),
    path("posts/export/", export.PostExport.as_view(), name="api-export"),
    path("posts/<str:id>/", posts.PostDetail.as_view(), name="api-post"),
    path("filters/", filters.FilterList.as_view(), name="api-filters"),
    path("filters/validate/", filters.Validate.as_view(), name="api-validate"),
    path("filters/complete/", filters.Complete.as_view(), name="api-complete"),
    path("filters/<str:key>/values/", filters.Suggest.as_view(), name="api-suggest"),
    path("saved-filters/", saved.SavedFilterList.as_view(), name="api-saved-filters"),
    path("saved-filters/<str:id>/", saved.SavedFilterDetail.as_view(), name="api-saved-filter"),
    path("topics/", topics.TopicList.as_view(), name="api-topics"),
    path("topics/tags/", topics.BulkTopicTags.as_view(), name="api-bulk-tags"),
    path("topics/<str:id>/replies/", topics.Replies.as_view(), name="api-replies"),
    path("topics/<str:id>/tags/", topics.TopicTags.as_view(), name="api-tags"),
    path("schema/", schema.OpenApiSchema.as_view(), name="api-schema"),
    re_path("", no_route),
]
