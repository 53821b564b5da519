"""One of each thing that users make, and the use of each. These run in a process of the site."""

from datetime import UTC, datetime
from unittest import mock

from django.apps import apps
from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client

from postsfilter import Guardian, PostsFilter, posting
from postsfilter.auth.tokens import create_token
from postsfilter.follows.reading import secret_path
from postsfilter.models import Follow, Member, Post, SavedFilter
from postsfilter.saved_filters import create_saved_filter
from postsfilter.sources.importing import import_forum
from postsfilter_reports import stored
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Approval, NodeRun
from postsfilter_workflows.services import workflows as library
from tests.helpers import CONFORMANCE
from tests.workflows.helpers import chain, listing, node, published, work

PASSWORD, KEY = "only for this fixture", "only-for-this-fixture"
FAR_OFF = datetime(2999, 1, 1, tzinfo=UTC)
WORKFLOW = chain(
    node("Leap day", "trigger:schedule", cron="0 9 29 2 *"),
    listing(query="saved:triage", actor_username="sam", tags=["bug"]),
    node("Text", "template", {"retries": 1}, template="{{ len(items) }} bugs about wombats"),
    name="Bugs",
    timezone="Europe/Berlin",
)


def make_one_of_each():
    import_forum(CONFORMANCE / "forum.jsonl")
    login = User.objects.create_superuser("dana", "dana@example.org", PASSWORD)
    Member.objects.filter(username="sam").update(user=login)
    guardian = Guardian(login)
    Client().force_login(login)
    Session.objects.update(expire_date=FAR_OFF)
    with mock.patch("secrets.token_urlsafe", return_value=KEY):
        create_token(guardian, "A script")
    moment = datetime(2026, 6, 1, 8, 30, 0, 123456, tzinfo=UTC)
    first = posting.create_topic(guardian, "Wombat sightings", "*Seen* in Köln", tags=["bug"], created_at=moment)
    posting.reply(guardian, first.topic, "A whisper", whisper=True, created_at=moment)
    imported = guardian.posts().filter(imported=True).order_by("id").first()
    posting.edit_post(guardian, imported, "Edited here by a platypus")
    posting.tag_topic(guardian, imported.topic, add=["made-here"])
    create_saved_filter(guardian, "triage", "tag:bug keywords:wombats", shared=True)
    library.publish(library.create(read_definition(WORKFLOW), login).pk)
    report = {"name": "Leap day", "cron": "0 9 29 2 *", "deliver_as": "email", "recipients": ["team@example.org"]}
    stored.save(report, owner=login)
    _make_what_came_with_0_2(login, first.topic)


def _make_what_came_with_0_2(login, topic):
    """A standing query whose run waits for approval, a feed, and a token with a scope."""
    published(
        node("Match", "trigger:starts_matching", query="keywords:numbat"),
        node("Ask", "approval", approvers=["sam"]),
        node("Reply", "post", operation="create", topic_id=topic.pk, raw="Thanks for post {{ json.post.id }}"),
        name="Numbats",
    )
    posting.reply(Guardian.for_username("kim"), topic, "A numbat")
    work()
    NodeRun.objects.filter(status="waiting").update(wake_at=FAR_OFF)
    Follow.objects.create(user=login, saved_filter=SavedFilter.objects.get(), kind=Follow.Kind.FEED)
    with mock.patch("secrets.token_urlsafe", return_value=f"read-{KEY}"):
        create_token(Guardian(login), "A reader", scopes=["read"])


def use_what_came_with_0_2():
    def call(key, method, route, body=None):
        client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Token pf_{key}"})
        return getattr(client, method)(route, body, content_type="application/json")

    route = f"/api/approvals/{Approval.objects.get().pk}/"
    decisions = [call(key, "post", route, {"approve": True}).status_code for key in (f"read-{KEY}", KEY)]
    numbat = Post.objects.get(raw="A numbat")
    posting.set_likes(Guardian.for_username("system"), numbat, 1)
    posting.reply(Guardian.for_username("kim"), numbat.topic, "Another numbat")
    return {
        "decisions": decisions,
        "runs": sorted(result.status for result in work()),
        "thanks": Post.objects.filter(raw=f"Thanks for post {numbat.pk}").count(),
        "feed": "Wombat sightings" in call("", "get", secret_path(Follow.objects.get(), "feed")).text,
    }


def use_each():
    browser = Client(SERVER_NAME="localhost")
    browser.cookies[settings.SESSION_COOKIE_NAME] = Session.objects.get().session_key
    script = Client(SERVER_NAME="localhost", headers={"Authorization": f"Token pf_{KEY}"})

    def results(route, client=script):
        return client.get(f"/api/{route}").json()["results"]

    workflow = library.find("Bugs")
    run = workflow.runs.earliest("id")
    newest = Post.objects.latest("id")
    reply = posting.reply(Guardian.for_username("sam"), newest.topic_id, "Another")
    return {
        "login": authenticate(username="dana", password=PASSWORD).username,
        "session": [{key: each[key] for key in ("name", "query")} for each in results("saved-filters/", browser)],
        "token": [post["topic_title"] for post in results("posts/?q=saved:triage")],
        "edited": [PostsFilter("keywords:platypus tag:made-here", Guardian.for_username("system")).count()],
        "versions": [each["number"] for each in results(f"workflows/{workflow.pk}/versions/")],
        "next_run": workflow.next_run_at is not None,
        "run": [run.status, results(f"runs/{run.pk}/items/?node=Text")[0]["json"]],
        "report": results("reports/")[0]["name"],
        "new_ids_are_free": reply.pk > newest.pk,
    }


def every_row():
    def plain(value):
        return bytes(value).hex() if isinstance(value, bytes | memoryview) else value

    return {
        model._meta.label: sorted(
            ({name: plain(value) for name, value in row.items()} for row in model._base_manager.values()),
            key=lambda row: row[model._meta.pk.attname],
        )
        for model in apps.get_models(include_auto_created=True)
        if model.__name__ != "Heartbeat"
    }
