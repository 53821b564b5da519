"""What a host's prefix, router and other settings must not break, or must be told about."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.core import checks
from django.db import connection, connections
from django.urls import include, path

from postsfilter.content.links import site_root
from postsfilter.models import Forum, Post
from postsfilter_reports.llm import sanitizer
from postsfilter_workflows.delivery.links import with_absolute_links
from tests.helpers import browser_client
from tests.workflows.helpers import listing, new_topic, run_chain

pytestmark = pytest.mark.usefixtures("forum")


def mount(settings, *routes):
    patterns = [path(prefix, include(f"{app}.urls")) for prefix, app in routes]
    settings.ROOT_URLCONF = type("Urls", (), {"urlpatterns": patterns})


@pytest.fixture
def prefixed(settings):
    mount(settings, ("our/forum/", "postsfilter_workflows"), ("our/forum/", "postsfilter"))


def problems():
    return [message.id for message in checks.run_checks() if message.id.startswith("postsfilter")]


def test_a_post_has_a_url_where_no_page_is_served(settings):
    mount(settings)
    assert Post.objects.first().url.startswith("/t/")
    assert problems() == []


@pytest.mark.parametrize("base", ["https://own.example", "https://own.example/our/forum/"])
def test_links_that_leave_have_the_prefix_once_and_only_on_our_address(prefixed, settings, base):
    settings.POSTSFILTER_BASE_URL = base
    Forum.objects.update(url="https://source.example/talk")
    assert with_absolute_links(["[a](/our/forum/t/x/1/2)", f"/our/forum/t/x/{2**40}/1"]) == [
        "[a](https://source.example/talk/t/x/1/2)",
        f"https://own.example/our/forum/t/x/{2**40}/1",
    ]


def test_a_models_links_are_checked_under_the_prefix(prefixed):
    real = "/our/forum/t/real/4/2"
    written = f"[a]({real}) [b](/t/x/4/2) {real} [c](/our/forum/t/x/9/1) https://own.example/our/forum/t/x/9/1"
    checked = sanitizer.sanitize(written, [real], lambda link: None)
    assert checked == f"[a]({real}) [b]({real}) [post]({real}) c (link removed)"


def test_a_run_links_to_the_post_that_it_made(prefixed):
    result = run_chain(listing(actor_username="anonymous", max_results=1), new_topic())
    url = result.last[0]["post"]["post_url"]
    client = browser_client("ada")
    assert f'href="{url}"' in client.get(f"/our/forum/workflows/runs/{result.run.pk}/").text
    assert client.get(url).status_code == 200


def test_a_workers_threads_know_the_script_name(prefixed, settings):
    settings.FORCE_SCRIPT_NAME = "/app"
    with ThreadPoolExecutor() as threads:
        assert threads.submit(site_root).result() == "/app/our/forum"


def test_static_files_may_come_from_another_server(settings):
    settings.STATIC_URL = "https://cdn.example/own/"
    policy = browser_client("sam").get("/")["Content-Security-Policy"]
    assert "script-src 'self' https://cdn.example/own/;" in policy


@pytest.mark.parametrize(
    "routes",
    [
        [("f/", "postsfilter"), ("f/", "postsfilter_workflows")],
        [("w/", "postsfilter_workflows"), ("f/", "postsfilter")],
        [("f/", "postsfilter_workflows")],
    ],
)
def test_routes_that_the_editor_cannot_reach_are_an_error(settings, routes):
    mount(settings, *routes)
    assert problems() == ["postsfilter.E010"]


@pytest.mark.parametrize(
    ("reads", "writes", "expected"),
    [
        ((), (), []),
        (("sessions",), ("sessions",), []),
        (("postsfilter", "auth"), ("postsfilter", "auth"), ["postsfilter.E009"]),
        (("postsfilter_reports",), ("postsfilter_reports",), ["postsfilter.E009"]),
        (("postsfilter",), ("postsfilter",), ["postsfilter.E008", "postsfilter.E009"]),
        (("postsfilter_solved",), (), ["postsfilter.E008"]),
    ],
)
def test_a_router_that_splits_a_transaction_is_an_error(settings, monkeypatch, reads, writes, expected):
    def route(prefixes):
        return lambda model, **_: "other" if model._meta.app_label.startswith(prefixes) else None

    monkeypatch.setattr(connections._connections, "other", connections.create_connection("default"), raising=False)
    connections["other"].alias = "other"
    settings.DATABASE_ROUTERS = [SimpleNamespace(db_for_read=route(reads), db_for_write=route(writes))]
    assert sorted(problems()) == expected


def test_sqlite_writers_must_wait_for_each_other(monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "OPTIONS", {})
    assert problems() == ["postsfilter.W003"] * (connection.vendor == "sqlite")
