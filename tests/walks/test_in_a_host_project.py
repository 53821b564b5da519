"""What a host project's own settings, views and code may do with PostsFilter."""

from types import SimpleNamespace

import pytest
from django.apps import AppConfig
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import generics, serializers
from rest_framework.test import APIRequestFactory

from postsfilter import InvalidFilter, PostsFilter
from postsfilter.api.filtersets import PostFilterSet
from postsfilter.db.timeouts import time_limit
from postsfilter.extensions.registry import registry
from postsfilter.models import Post, TextIndex, Topic
from postsfilter.site.upgrading import migrate_database
from tests.helpers import ids
from tests.workflows.helpers import mock_server, node, run_chain

pytestmark = pytest.mark.usefixtures("forum")


class Ids(serializers.Serializer):
    id = serializers.IntegerField()


class HostList(generics.ListAPIView):
    queryset = Post.objects.all()
    serializer_class = Ids
    filter_backends = (DjangoFilterBackend,)
    filterset_class = PostFilterSet


def listed(parameters):
    return HostList.as_view()(APIRequestFactory().get("/", parameters))


@pytest.mark.parametrize(
    ("parameters", "field", "words"),
    [
        ({"q": "likes:abc"}, "q", "abc"),
        ({"q": "likes:100%s"}, "q", "100%s"),
        ({"q": "(tag:bug"}, "q", "closed"),
        ({"likes": "abc"}, "likes", "abc"),
        ({"include_subcategories": "false"}, "include_subcategories", "applies to"),
    ],
)
def test_the_rest_backend_refuses_a_bad_query(parameters, field, words):
    answer = listed(parameters)
    assert (answer.status_code, words in answer.data[field][0]) == (400, True)
    with pytest.raises(InvalidFilter):
        list(PostFilterSet(parameters).qs)


def test_the_filter_set_always_asks_the_guardian():
    assert [post["id"] for post in listed({"q": "tag:bug"}).data] == ids("tag:bug")
    assert [post.pk for post in PostFilterSet({"tag": "bug"}).qs] == ids("tag:bug")
    # As django-filter's FilterView makes it, for a request with no query string.
    assert [post.pk for post in PostFilterSet(None).qs] == ids("")


@pytest.mark.parametrize(("scope", "named"), [(Topic.objects.all(), "one of postsfilter.Topic"), ([1], "list")])
def test_a_scope_of_something_else_is_an_error(scope, named):
    found = PostsFilter("", scope=scope)
    assert list(map(str, found.errors)) == [f"scope must be a queryset of postsfilter.Post, not {named}."]
    for read in (found.search, found.count, found.page):
        with pytest.raises(InvalidFilter):
            read()


class EarlyApp(AppConfig):
    name = "tests.plugins"
    default = False

    def ready(self):
        registry.add_field("early", lambda posts, guardian: {})
        registry.add_filter("early", lambda values, context: None)


def test_apps_may_be_listed_before_postsfilter(settings):
    others = [name for name in settings.INSTALLED_APPS if name != "postsfilter_reports"]
    with registry.temporarily():
        nodes, built_in = set(registry.node_types), set(registry.built_in_keys)
        settings.INSTALLED_APPS = [f"{__name__}.EarlyApp", "postsfilter_reports", *others]
        assert (set(registry.node_types), "action:ai_agent" in nodes) == (nodes, True)
        assert (list(registry.fields), registry.built_in_keys) == (["accepted_answer", "early"], built_in)
        assert registry.find_filter("early", None)


def test_private_hosts_may_be_a_list(settings):
    settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = ["intranet.example", "127.0.0.1"]
    with mock_server(lambda request: (200, {})) as server:
        assert run_chain(node("Send", "http_request", url=server.url)).error == ""


def test_the_check_tells_of_an_unfinished_index_upgrade():
    assert checks.run_checks(databases=["default"]) == []
    TextIndex.objects.update_or_create(defaults={"version": 1})
    assert [each.id for each in checks.run_checks(databases=["default"])] == ["postsfilter.W004"]


class TestOnPostgresql:
    @pytest.fixture(autouse=True)
    def _only_there(self):
        if connection.vendor != "postgresql":
            pytest.skip("This differs only on PostgreSQL.")

    def test_a_write_inside_a_time_limit_is_kept_and_the_limit_is_not(self):
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL statement_timeout = '7min'")
            with time_limit(60):
                Topic.objects.filter(pk=1).update(title="Outer")
                with time_limit(30):
                    Topic.objects.filter(pk=2).update(title="Inner")
            cursor.execute("SHOW statement_timeout")
            assert cursor.fetchone() == ("7min",)
        assert [Topic.objects.get(pk=pk).title for pk in (1, 2)] == ["Outer", "Inner"]

    def test_the_check_refuses_psycopg2(self, monkeypatch):
        assert checks.run_checks() == []
        monkeypatch.setattr(connection, "Database", SimpleNamespace(__name__="psycopg2"))
        assert ["needs psycopg 3" in error.msg for error in checks.run_checks()] == [True]
        with pytest.raises(ImproperlyConfigured, match="needs psycopg 3"):
            migrate_database()
