import hashlib
import hmac

import pytest
from django.test import Client

from postsfilter.discourse import Client as DiscourseClient
from postsfilter.discourse import get_connection, holding_topic, refresh_topic
from postsfilter.discourse.sync import access, categories, passes, topics
from postsfilter.models import Event, PendingRead, Topic
from tests.discourse.server import WEBHOOK_SECRET
from tests.discourse.sync.helpers import assert_same_as_backup, deliver, seen, sync

HOOK = "/hooks/discourse/"


def post(body, secret=WEBHOOK_SECRET, signature=None):
    signature = signature or "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    headers = {"X-Discourse-Event-Signature": signature}
    return Client(enforce_csrf_checks=True).post(HOOK, body, "application/json", headers=headers).status_code


def test_only_a_signed_webhook_is_taken(live, settings):
    sync()
    body = b'{"topic": {"id": 1}}'
    assert Client().post(HOOK, body, "application/json").status_code == 403
    assert [post(body, "another secret"), post(body, signature="é")] == [403, 403]
    assert not PendingRead.objects.exists()
    odd = [b'{"ping": "OK"}', b'{"post": {"topic_id": "1", "id": 1e99}}', b'{"user": {"id": 99999999999999999999}}']
    assert [post(each) for each in (body, *odd, b"[]", b"topic=1", b"\xff")] == [200] * 4 + [400] * 3
    assert PendingRead.objects.count() == 1
    settings.POSTSFILTER_DISCOURSE_WEBHOOK_SECRET = ""
    assert post(body, "") == 403


def test_webhooks_in_any_order_and_twice_bring_the_changes_without_a_pass(live, dialect):
    live.use(dialect)
    sync()
    category = live.create_category("Newcomers", permissions={"team": 1}, definition=False)
    topic = live.create_topic("Hello from a newcomer", "First words.", category, live.create_user("noor"))
    reply = live.reply(topic, "Welcome", "sam")
    live.edit_post(reply, "Welcome, Noor")
    live.accept(reply)
    live.assign(topic, group="staff")
    live.like(2, "sam")
    live.set_tags(1, ["urgent"])
    live.delete_topic(2)
    live.add_member("team", "kim")
    live.suspend("sam")
    webhooks = live.take_webhooks()
    deliver(reversed(webhooks))
    assert_same_as_backup(live)
    events = Event.objects.count()
    deliver(webhooks)
    assert Event.objects.count() == events


def test_a_private_message_is_not_queued_unless_it_was_a_topic(live):
    sync()
    live.reply(live.create_message("A private word", "Secret greetings", "sam", ["kim"]), "And to you", "kim")
    client = Client()
    assert {webhook.deliver_with(client) for webhook in live.take_webhooks()} == {200}
    assert not PendingRead.objects.exists()
    live.convert_to_message(1)
    live.reply(1, "Now in private", "sam")
    deliver(live.take_webhooks())
    assert seen("system") == {3}


@pytest.mark.parametrize(
    ("module", "function", "change"),
    [
        (topics, "read_references", lambda forum: forum.move_topic(1, 2)),
        (categories, "fetch", lambda forum: forum.set_permissions(1, {"team": 1})),
        (access.members, "fetch_flagged", lambda forum: forum.remove_member("team", "kim")),
    ],
)
def test_a_pass_does_not_undo_a_hint_that_overtook_it(live, monkeypatch, module, function, change):
    is_about_team = function == "fetch_flagged"
    if is_about_team:
        live.add_member("team", "kim")
    sync()
    live.take_webhooks()
    original = getattr(module, function)

    def overtaken(*arguments):
        result = original(*arguments)
        monkeypatch.setattr(module, function, original)
        change(live)
        deliver(live.take_webhooks())
        return result

    monkeypatch.setattr(module, function, overtaken)
    sync()
    assert seen("kim") == ({1, 2} if is_about_team else set())
    assert not Event.objects.filter(type="topic.moved", after__category_id=1).exists()


def test_a_hint_does_not_undo_a_move_that_a_pass_saw_first(live, monkeypatch):
    sync()
    live.edit_post(2, "An edit with a webhook")
    original = topics.read_references

    def overtaken(*arguments):
        monkeypatch.setattr(topics, "read_references", original)
        live.move_topic(1, 2)
        topics.read_page(arguments[0], {})

    monkeypatch.setattr(topics, "read_references", overtaken)
    deliver(live.take_webhooks())
    assert seen("kim") == set()


def test_a_write_of_ours_keeps_its_origin_though_its_webhook_comes_first(live):
    sync()
    with holding_topic(1, 60), DiscourseClient(get_connection()) as client:
        live.close_topic(1)
        deliver(live.take_webhooks())
        assert not Topic.objects.get(pk=1).closed
        refresh_topic(client, 1, origin="workflow")
    passes.sync_in_background()
    assert list(Event.objects.filter(type="topic.closed").values_list("origin", flat=True)) == ["workflow"]
