"""A serialized post's absolute `url`, and the links inside its HTML."""

import csv
import io

import pytest
from django.urls import include, path

from postsfilter import serialize_posts
from postsfilter.extensions.fields import CORE_FIELDS
from postsfilter.models import Forum, Post
from postsfilter.results import formats
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import PostFactory
from tests.helpers import api_client

pytestmark = pytest.mark.usefixtures("forum")

urlpatterns = [path("forum/", include("postsfilter.urls"))]
under_a_prefix = pytest.mark.urls(__name__)


def imported_post():
    return Post.objects.get(topic=1, number=1)


def urls(*posts):
    return [each["url"] for each in serialize_posts(posts)]


@under_a_prefix
def test_the_url_is_on_the_site_that_has_the_post(settings):
    imported = imported_post()
    local = PostFactory(topic=imported.topic)
    assert urls(imported, local) == [f"https://forum.example{imported.forum_path}", None]
    settings.POSTSFILTER_BASE_URL = "https://host.example/forum/"
    assert urls(local) == [f"https://host.example/forum{local.forum_path}"]
    Forum.objects.update(url="forum.example")
    assert urls(imported) == [f"https://host.example/forum{imported.forum_path}"]


def test_an_export_falls_back_on_the_request_and_keeps_its_columns():
    Forum.objects.update(url="")
    answer = api_client("sam").get("/api/posts/export/", {"q": "topic:1"})
    rows = csv.DictReader(io.StringIO(answer.getvalue().decode(), newline=""))
    assert rows.fieldnames == [*CORE_FIELDS, "accepted_answer", "url", "reply_to_post_number", "whisper", "hidden"]
    assert {row["url"].removesuffix(row["post_url"]) for row in rows} == {"http://testserver"}


def test_a_plugin_keeps_its_own_url_field():
    with temporary_registration() as registry:
        registry.add_field("url", lambda posts, guardian: {post.pk: "theirs" for post in posts})
        registry.add_field("later", lambda posts, guardian: {})
        assert urls(imported_post()) == ["theirs"]
        columns = '"accepted_answer","url","later","reply_to_post_number","whisper","hidden"\r\n'
        assert next(formats.stream_csv([])).endswith(columns)


@under_a_prefix
@pytest.mark.parametrize(
    ("source_url", "written", "served"),
    [
        ("", "/t/a/2?u=x&amp;y", "/forum/t/a/2?u=x&amp;y"),
        ("", "/forum/t/a/2", "/forum/t/a/2"),
        ("", "/u/sam", "/u/sam"),
        ("http://[forum", "/t/a/2", "/forum/t/a/2"),
        ("forum.example", "/u/sam", "/u/sam"),
        ("https://forum.example", "/u/sam", "https://forum.example/u/sam"),
        ("https://forum.example", "//cdn.example/t/a/2", "//cdn.example/t/a/2"),
        ("https://forum.example", "https://other.example/t/a/2", "https://other.example/t/a/2"),
        ("https://example.org/talk", "/talk/t/a/2", "/forum/t/a/2"),
        ("https://example.org/talk", "/talk/uploads/a.png", "https://example.org/talk/uploads/a.png"),
    ],
)
def test_links_in_an_imported_post(source_url, written, served):
    Forum.objects.update(url=source_url)
    html = '<a title="t" href="{0}" rel="nofollow">a</a><img src="{0}"><code>&lt;a href="/t/a/2"&gt;</code>'
    post = imported_post()
    post.cooked = html.format(written)
    assert serialize_posts([post])[0]["cooked"] == html.format(served)
