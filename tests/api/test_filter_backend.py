"""`PostsFilterBackend` in a host's own DRF views."""

import subprocess
import sys
from pathlib import Path

import pytest
import rest_framework
from django.contrib.auth.models import User
from django.db.models import F
from django.urls import path
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from rest_framework import filters, pagination, serializers, viewsets
from rest_framework.test import APIRequestFactory, force_authenticate

from postsfilter.api.filtersets import PostsFilterBackend
from postsfilter.models import Member, Post, Topic
from tests.helpers import ids

pytestmark = pytest.mark.usefixtures("forum")


class HostSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    title = serializers.CharField(required=False)


class FivePerPage(pagination.PageNumberPagination):
    page_size = 5


class HostViewSet(viewsets.ReadOnlyModelViewSet):
    queryset = Post.objects.all()
    serializer_class = HostSerializer
    filter_backends = (PostsFilterBackend,)
    ordering_fields = ("id",)
    search_fields = ("raw",)
    schema = AutoSchema()


def get(params="", name=None, pk=None, **view_options):
    request = APIRequestFactory().get(f"/?{params}")
    if name:
        user, _ = User.objects.get_or_create(username=f"{name}-login")
        Member.objects.filter(username=name).update(user=user)
        force_authenticate(request, user)
    if pk is None:
        return HostViewSet.as_view({"get": "list"}, **view_options)(request)
    return HostViewSet.as_view({"get": "retrieve"}, **view_options)(request, pk=pk)


def list_ids(*args, **kwargs):
    return [post["id"] for post in get(*args, **kwargs).data]


@pytest.mark.parametrize("name", [None, "sam", "mod"])
@pytest.mark.parametrize(
    ("params", "query"),
    [
        ("", ""),
        ("q=tag:bug+OR+likes:>4&categories=support", "(tag:bug OR likes:>4) category:support"),
        ("categories=support&include_subcategories=no", "category:=support"),
        ("exclude_tags=bug&order=likes&max_results=7", "-tag:bug order:likes max_results:7"),
        ("keywords=this", "keywords:this"),
    ],
)
def test_a_list_has_the_matches_that_the_user_may_see(params, query, name):
    expected = ids(query, name or "anonymous")
    assert 0 < len(expected) < Post.objects.count()
    assert list_ids(params, name) == expected


def test_a_detail_view_hides_a_hidden_post():
    hidden = min(set(ids("", "mod")) - set(ids("", "sam")))
    assert get(name="mod", pk=hidden).data == {"id": hidden}
    assert [get(name=name, pk=hidden).status_code for name in ("sam", None)] == [404, 404]
    assert get("q=likes:>9999", "mod", pk=hidden).status_code == get(pk="abc").status_code == 404


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ("q=(tag:bug", "q"),
        ("q=likes:100%25s", "q"),
        ("q=tag:%00", "q"),
        ("q=tag:bug&q=", "q"),
        ("likes=abc", "likes"),
        ("tags=", "tags"),
        ('tags="a', "tags"),
        ("assigned_to=sam", "assigned_to"),
        ("categories=support&include_subcategories=maybe", "include_subcategories"),
    ],
)
def test_a_bad_query_is_refused(params, field):
    response = get(params, "sam")
    assert (response.status_code, list(response.data)) == (400, [field])


def test_the_views_queryset_is_the_scope_and_keeps_its_annotations():
    queryset = Post.objects.filter(topic__pk=1).annotate(title=F("topic__title"))
    title = Topic.objects.get(pk=1).title
    expected = [{"id": pk, "title": title} for pk in ids("topic:1 max_results:2")]
    assert get("max_results=2", queryset=queryset).data == expected
    assert [post["id"] for post in get(queryset=queryset).data] == ids("topic:1")


@pytest.mark.parametrize(
    "queryset",
    [
        Post.objects.order_by("id")[:9999],
        Post.objects.union(Post.objects.all()),
        Post.objects.values("id"),
    ],
    ids=["slice", "union", "values"],
)
def test_an_unusual_queryset_is_filtered_too(queryset):
    assert list_ids("tag=bug&order=latest", queryset=queryset) == ids("tag:bug")
    assert list_ids("tag=bug&order=latest&max_results=2", queryset=queryset) == ids("tag:bug max_results:2")


@pytest.mark.parametrize("position", [0, 2])
def test_the_hosts_own_parameters_and_back_ends_still_work(position):
    backends = [filters.SearchFilter, filters.OrderingFilter]
    backends.insert(position, PostsFilterBackend)
    params = "q=likes:>0&search=th&ordering=id&page=2&format=json&other=1"
    page = get(params, filter_backends=backends, pagination_class=FivePerPage).data
    expected = sorted(ids("likes:>0", scope=Post.objects.filter(raw__icontains="th")))
    assert (page["count"], [post["id"] for post in page["results"]]) == (len(expected), expected[5:10])


def test_the_views_ordering_holds_unless_the_query_has_an_order():
    queryset = Post.objects.order_by("raw", "id")
    assert list_ids(queryset=queryset) == list(queryset.filter(pk__in=ids("")).values_list("id", flat=True))
    assert list_ids("q=order:likes", queryset=queryset) == ids("order:likes")


def test_a_view_may_keep_a_filters_name_for_itself():
    class Backend(PostsFilterBackend):
        ignored_params = ("status",)

    assert list_ids("status=ours&tag=bug", filter_backends=[Backend]) == ids("tag:bug")


def test_a_view_of_another_model_is_left_alone():
    assert len(list_ids("q=(", queryset=Topic.objects.all())) == Topic.objects.count()


def test_the_browsable_api_has_a_query_box(settings):
    options = {"libraries": {"rest_framework": "rest_framework.templatetags.rest_framework"}}
    folder = Path(rest_framework.__file__).with_name("templates")
    settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": [folder], "OPTIONS": options}]
    assert 'value="likes:&gt;0"' in get("format=api&q=likes:>0").render().content.decode()
    assert get("format=api&q=(").render().status_code == 400


def test_the_schema_describes_the_parameters(django_assert_num_queries):
    patterns = [
        path("posts/", HostViewSet.as_view({"get": "list"})),
        path("topics/", HostViewSet.as_view({"get": "list"}, queryset=Topic.objects.all())),
    ]
    # A schema is often generated where there is no database.
    with django_assert_num_queries(0):
        paths = SchemaGenerator(patterns=patterns).get_schema(public=True)["paths"]
    types = {param["name"]: param["schema"]["type"] for param in paths["/posts/"]["get"]["parameters"]}
    assert types.items() >= {"q": "string", "exclude_tags": "string", "include_subcategories": "boolean"}.items()
    assert "assigned_to" not in types
    assert "q" not in [param["name"] for param in paths["/topics/"]["get"].get("parameters", [])]


@pytest.mark.no_database
@pytest.mark.parametrize("module", ["rest_framework.generics", "drf_spectacular.views", "postsfilter.api.urls"])
def test_it_may_be_a_default_back_end_whatever_is_imported_first(module):
    script = f"""
import django
from django.conf import settings
settings.configure(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "postsfilter"],
    REST_FRAMEWORK={{"DEFAULT_FILTER_BACKENDS": ["postsfilter.api.filtersets.PostsFilterBackend"]}},
)
django.setup()
import {module}
from rest_framework.generics import ListAPIView
print(ListAPIView.filter_backends[0].__name__)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "PostsFilterBackend", result.stderr
