"""The Connect page."""

import time
from datetime import timedelta

import pytest
from django.apps import apps
from django.core import checks
from django.test import Client
from django.utils import timezone
from django.views.debug import ExceptionReporter

from postsfilter.discourse import get_connection, get_status, is_connected, page_client, probing, sync_discourse
from postsfilter.discourse.connection import load_stored_connection
from postsfilter.models import Forum, Post, SyncState, TaskState
from tests.discourse.server import NEW, OLD, Server, empty_forum
from tests.helpers import browser_client
from tests.web.forms import press, soup, texts

pytestmark = pytest.mark.django_db


def open_page(client):
    return soup(client.get("/connect/"))


def click(client, page, label, **changes):
    button = next(each for each in page("button") if each.text == label)
    return press(client, button.find_parent("form"), label, **changes)


def try_out(client, url, key="", **fields):
    """Returns the page that follows the test."""
    response = click(client, open_page(client), "Test the connection", url=url, api_key=key, **fields)
    return open_page(client) if response.status_code == 302 else soup(response, 400)


def connect(client, url, key="", label="Connect", **fields):
    assert click(client, try_out(client, url, key, **fields), label).status_code == 302


def text_of(page):
    return " ".join(page.find("main").text.split())


@pytest.fixture
def other_forum():
    with Server(empty_forum()) as server:
        yield server


def test_only_a_superuser_may_open_it(connected, boss):
    admin = browser_client("ada")
    assert admin.get("/people/").status_code == 200
    assert [admin.get("/connect/").status_code, admin.post("/connect/", {"change": "disconnect"}).status_code] == [
        403
    ] * 2
    assert Client().get("/connect/").status_code == 302
    assert [b'href="/connect/"' in client.get("/").content for client in (boss, admin)] == [True, False]


def test_connecting_stores_nothing_until_it_is_confirmed_and_never_shows_the_key(discourse, boss, caplog):
    assert "Connect a Discourse forum" in text_of(soup(boss.get("/")))
    refused = try_out(boss, "https://forum.example.com/?x", discourse.key, api_username="ada")
    assert refused.find(id="api-username")["value"] == "ada"
    tested = try_out(boss, f"{discourse.url}/", discourse.key)
    assert "It has every scope" in text_of(tested)
    assert (get_connection(), is_connected()) == (None, False)
    rows = [list(model._base_manager.values()) for model in apps.get_models()], dict(boss.session)

    assert [click(boss, tested, "Connect").status_code for _ in "12"] == [302, 302]
    page, connection = open_page(boss), get_connection()
    assert (connection.url, connection.api_key, connection.login_secret) == (discourse.url, discourse.key, "")
    assert texts(page, "#hook-url, #webhook-secret") == [
        "http://testserver/hooks/discourse/",
        connection.webhook_secret,
    ]
    discourse.forum.ping()
    assert discourse.forum.take_webhooks()[0].deliver_with(Client(), secret=connection.webhook_secret) == 200
    rows += ([list(model._base_manager.values()) for model in apps.get_models()],)
    assert discourse.key not in f"{refused}{tested}{page}{rows}{caplog.text}"


def test_an_error_report_leaves_out_the_key(discourse, boss, monkeypatch):
    monkeypatch.setattr(probing, "check_key", lambda client: client.no_such_attribute)
    boss.raise_request_exception = False
    response = boss.post("/connect/", {"change": "test", "url": discourse.url, "api_key": discourse.key})
    report = ExceptionReporter(response.wsgi_request, *response.exc_info, is_email=True).get_traceback_html()
    assert "no_such_attribute" in report
    assert discourse.key not in report


DELETING = ("posts:delete", "topics:delete")


@pytest.mark.parametrize("dialect", [OLD, NEW], ids=["old", "new"])
@pytest.mark.parametrize(
    ("scopes", "missing"),
    [
        ([], []),
        (["global:read"], ["Global", "topics:write", "topics:update", "posts:edit", *DELETING, "solved:answer"]),
        (["global:read", "topics:write", "solved:answer"], ["Global", "topics:update", "posts:edit", *DELETING]),
        (["topics:update", "posts:edit", *DELETING], ["global:read", "Global", "topics:write", "solved:answer"]),
    ],
)
def test_missing_scopes_are_named_and_the_forum_is_unchanged(discourse, boss, tmp_path, dialect, scopes, missing):
    discourse.forum.use(dialect)
    before = discourse.forum.write_backup(tmp_path / "before.sql").read_text()
    page = try_out(boss, discourse.url, discourse.forum.create_key(scopes=scopes), uses_data_explorer="on")
    assert texts(page, "#missing-scopes code") == missing
    assert ("Connect" in texts(page, "button")) == ("global:read" not in missing)
    assert discourse.forum.write_backup(tmp_path / "after.sql").read_text() == before
    assert {request.status for request in discourse.requests if request.method != "GET"} <= {400, 403, 404, 422}


@pytest.mark.parametrize(("scopes", "is_used"), [([], True), (["global:read"], False)])
def test_data_explorer_is_used_only_if_the_key_can_store_queries(discourse, boss, scopes, is_used):
    page = try_out(boss, discourse.url, discourse.forum.create_key(scopes=scopes), uses_data_explorer="on")
    assert ("the ordinary API will be used" in text_of(page)) != is_used
    click(boss, page, "Connect")
    assert sync_discourse().posts == 3
    assert any(request.path.endswith("/run") for request in discourse.requests) == is_used


@pytest.mark.parametrize(
    ("key", "fields", "message"),
    [
        ("wrong", {}, "Check that the API key is current"),
        (None, {"api_username": "mod"}, "who is not an admin"),
        ("a\nb", {}, "no spaces"),
        ("k" * 501, {}, "up to 500"),
        (None, {"api_username": "u" * 101}, "100"),
    ],
    ids=["wrong", "moderator", "newline", "long key", "long name"],
)
def test_a_useless_key_is_refused(discourse, boss, key, fields, message):
    assert message in texts(try_out(boss, discourse.url, key or discourse.key, **fields), ".error")[0]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("html", "not JSON"), (404, "does not answer as a Discourse"), ("hang", "cannot be reached"), (502, "502")],
)
def test_a_site_that_is_no_working_forum_gets_one_request_and_no_key(discourse, boss, monkeypatch, fault, message):
    monkeypatch.setattr(page_client, "TOTAL_SECONDS", 0.5)
    sent = []
    headers = page_client.PageClient._headers
    monkeypatch.setattr(page_client.PageClient, "_headers", lambda self: sent.append(headers(self)) or sent[-1])
    discourse.fail("", fault, times=None)
    assert message in texts(try_out(boss, discourse.url, discourse.key), ".error")[0]
    assert ["Api-Key" in each for each in sent] == [False]


def test_the_page_does_not_wait_for_the_budget(discourse, boss, settings, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("It waited."))
    settings.POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE = 2
    page = try_out(boss, discourse.url, discourse.key)
    assert "could not be tested: Global, topics:write" in text_of(page)
    assert "Try again in" in texts(soup(click(boss, page, "Connect"), 400), ".error")[0]
    assert get_connection() is None


def test_a_proxy_that_blocks_writes_is_not_taken_for_a_missing_scope(discourse, boss):
    discourse.fail("^PUT", 403)
    page = try_out(boss, discourse.url, discourse.key)
    assert "A proxy in front of the forum" in text_of(page)
    assert not page.find(id="missing-scopes")


def test_without_a_key_it_says_that_only_what_is_public_is_mirrored(discourse, boss):
    discourse.forum.set_settings(login_required=True)
    assert "nothing of it is public" in text_of(try_out(boss, discourse.url))
    discourse.forum.set_settings(login_required=False)
    page = try_out(boss, discourse.url)
    assert "only what visitors can see" in text_of(page)
    click(boss, page, "Connect")
    assert sync_discourse().posts == 2
    assert "only what is public" in texts(soup(boss.get("/")), "#mirror")[0]
    assert "Turn on the forum login" not in text_of(open_page(boss))


def test_a_new_key_keeps_the_mirror_and_the_secrets_and_ends_the_backoff(connected, boss):
    started_at, secret = SyncState.objects.get().started_at, get_connection().webhook_secret
    TaskState.objects.update(failures=9, due_at=timezone.now() + timedelta(minutes=10))
    connect(boss, connected.url, key := connected.forum.create_key(), "Save")
    connect(boss, connected.url, "", "Save", api_username="ada")
    connection = get_connection()
    assert (connection.api_key, connection.api_username, connection.webhook_secret) == (key, "ada", secret)
    assert SyncState.objects.get().started_at == started_at
    assert TaskState.objects.get(name="discourse_sync").due_at <= timezone.now()


def test_another_forum_gets_neither_key_nor_secrets_and_needs_confirming(connected, other_forum, boss):
    click(boss, open_page(boss), "Turn on the forum login")
    before = get_connection()
    question = soup(click(boss, try_out(boss, other_forum.url), "Connect"), 409)
    assert "seems to be a different forum" in text_of(question)
    assert (get_connection(), Post.objects.count()) == (before, 3)
    assert click(boss, question, "Delete the posts here, and connect").status_code == 302
    after = get_connection()
    assert (after.url, after.api_key, after.login_secret, Post.objects.count()) == (other_forum.url, "", "", 0)
    assert after.webhook_secret != before.webhook_secret
    # Both servers take the same key, so a request with it would have a user.
    assert {request.username for request in other_forum.requests} == {None}


def test_the_same_forum_may_move(connected, boss):
    with Server(connected.forum, prefix="/new") as moved:
        question = soup(click(boss, try_out(boss, moved.url, moved.key), "Connect"), 409)
        assert click(boss, question, "It is the same forum").status_code == 302
        assert (get_status().url, Post.objects.count()) == (moved.url, 3)


def test_giving_up_the_key_asks_before_it_deletes_private_posts(connected, boss):
    question = soup(click(boss, try_out(boss, connected.url, no_key="on"), "Save"), 409)
    assert "may hold private posts" in text_of(question)
    click(boss, question, "Delete the posts here, and connect")
    assert (sync_discourse().posts, get_connection().api_key) == (2, "")


def test_an_old_tab_does_nothing(connected, other_forum, boss):
    overview = open_page(boss)
    first = try_out(boss, connected.url)
    boss.post("/connect/", {"change": "test", "url": other_forum.url})
    assert "a newer one has replaced it" in text_of(soup(click(boss, first, "Save", choice="replace"), 409))
    assert click(boss, overview, "Turn on the forum login").status_code == 302
    assert "has changed since" in text_of(soup(click(boss, overview, "Disconnect"), 409))
    assert get_status().url == connected.url


def test_disconnecting_forgets_the_key_and_a_later_sync_carries_on(connected, boss):
    click(boss, open_page(boss), "Disconnect")
    assert (get_connection(), get_status(), Post.objects.count()) == (None, None, 3)
    assert "is disconnected" in texts(soup(boss.get("/")), "#mirror")[0]
    connected.forum.reply(1, "This was written in the meantime.", "kim")
    connect(boss, connected.url, connected.key)
    assert get_status().is_complete
    assert sync_discourse().posts == 4


def test_a_public_mirror_that_was_disconnected_is_not_taken_for_a_backup(discourse, boss):
    discourse.forum.reply(1, "This public post is newer than the private one.", "kim")
    connect(boss, discourse.url)
    sync_discourse()
    click(boss, open_page(boss), "Disconnect")
    connect(boss, discourse.url, discourse.key)
    assert sync_discourse().posts == 4


def test_the_environment_wins_and_is_neither_shown_nor_stored(discourse, other_forum, boss, settings):
    given = {"URL": discourse.url, "API_KEY": discourse.key, "WEBHOOK_SECRET": "from the environment"}
    for name, value in given.items():
        setattr(settings, f"POSTSFILTER_DISCOURSE_{name}", value)
    connect(boss, other_forum.url, "typed")
    page = open_page(boss)
    assert {f"POSTSFILTER_DISCOURSE_{name}" for name in given} <= set(texts(page, "code"))
    assert [field["id"] for field in page.select("input[disabled]")] == ["url", "api-key"]
    assert (Forum.load().url, load_stored_connection().api_key, other_forum.requests) == (discourse.url, "", [])
    assert discourse.key not in str(page)
    assert "from the environment" not in str(page)


def test_a_key_from_the_environment_is_not_sent_to_a_typed_address(discourse, boss, settings):
    settings.POSTSFILTER_DISCOURSE_API_KEY = discourse.key
    assert "POSTSFILTER_DISCOURSE_API_KEY is ignored" in text_of(open_page(boss))
    connect(boss, discourse.url)
    assert {request.username for request in discourse.requests} == {None}


def test_a_malformed_address_in_the_environment_is_reported(connected, boss, settings):
    settings.POSTSFILTER_DISCOURSE_URL = "https://me:hunter2@forum.example.com"
    (message,) = [each for each in checks.run_checks() if each.id == "postsfilter.W040"]
    page = open_page(boss)
    assert "POSTSFILTER_DISCOURSE_URL is malformed" in text_of(page)
    assert "hunter2" not in f"{message}{page}"
    assert Client().get("/login/").status_code == 200


def test_the_page_explains_the_last_stage_and_passes_that_are_too_rare(discourse, boss, settings):
    connect(boss, discourse.url, discourse.key)
    SyncState.objects.update(stage="", fraction_done=1)
    text = text_of(open_page(boss))
    assert ("Reading what has changed meanwhile" in text, "stale between two passes" in text) == (True, False)
    settings.POSTSFILTER_SYNC_SECONDS = 3600
    assert "stale between two passes" in text_of(open_page(boss))


def test_the_first_load_is_followed_and_a_missing_worker_is_noticed(discourse, boss):
    connect(boss, discourse.url, discourse.key)
    SyncState.objects.update(stage="Reading posts", fraction_done=0.257, seconds_left=3 * 3600)
    assert "Reading posts: 25%, about 3 hours left" in text_of(open_page(boss))
    assert "No worker" not in text_of(open_page(boss))
    a_while_ago = timezone.now() - timedelta(seconds=11)
    SyncState.objects.update(started_at=a_while_ago)
    TaskState.objects.update(due_at=a_while_ago)
    assert "No worker is running" in text_of(open_page(boss))
    assert "hours left" not in text_of(open_page(boss))
