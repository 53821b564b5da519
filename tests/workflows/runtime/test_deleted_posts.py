"""A post that a run has read, and that is then deleted or made more private, neither gets out nor is shown."""

import json

import pytest
from django.core.mail.backends.locmem import EmailBackend
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from postsfilter import posting
from postsfilter.models import Category, Post, Topic
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.management.commands.run_workflow import Command
from postsfilter_workflows.models import NodeRun, Run
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.services import runs, workflows
from tests.helpers import actor
from tests.workflows.admin_requests import admin_client, call
from tests.workflows.helpers import START, chain, drive, giving, graph, listing, mock_server, new_topic, node
from tests.workflows.partial_runs import drive_until

pytestmark = pytest.mark.usefixtures("forum")

SECRET = "wombatword"
DEV, FEATURES, STAFF = 4, 6, 7
ALL_TEXT = node("Text", "code", code="print(items)\nreturn {'text': str(items)}")
REFUSAL = "Start a new run"

REMOVALS = {
    "deleted": lambda post, _: posting.delete_post(actor("ada"), post),
    "erased": lambda post, _: Post.objects.filter(pk=post.pk).delete(),
    "topic deleted": lambda post, _: Topic.objects.filter(pk=post.topic_id).update(deleted=True),
    "made a message": lambda post, _: Topic.objects.filter(pk=post.topic_id).update(kind="message"),
    "hidden": lambda post, _: posting.set_hidden(actor("ada"), post, True),
    "excluded": lambda _, settings: setattr(settings, "POSTSFILTER_EXCLUDED_CATEGORIES", "dev"),
}
RESTRICTIONS = {
    "made a whisper": lambda post, _: Post.objects.filter(pk=post.pk).update(whisper=True),
    "unlisted": lambda post, _: Topic.objects.filter(pk=post.topic_id).update(listed=False),
    "moved": lambda post, _: Topic.objects.filter(pk=post.topic_id).update(category=STAFF),
}
CHANGES = REMOVALS | RESTRICTIONS


@pytest.fixture(autouse=True)
def _base_url(settings):
    settings.POSTSFILTER_BASE_URL = "https://posts.example"


@pytest.fixture
def post():
    topic = TopicFactory(title="Marsupials", category_id=DEV)
    PostFactory(raw="An opening", topic=topic)
    return PostFactory(raw=SECRET, topic=topic)


@pytest.fixture(params=["this release", "0.1.0"])
def begun(request):
    """Starts a run, and takes it up to the node `before`. Release 0.1.0 stored no ids of posts."""

    def begin(definition, before):
        definition = read_definition(definition)
        run = runs.start(definition, workflow=workflows.create(definition))
        drive_until(run, before)
        if request.param == "0.1.0":
            NodeRun.objects.update(posts_read=None)
        return run

    return begin


def posts_of(post, **parameters):
    return listing(topics=[post.topic_id], **parameters)


def mail(**parameters):
    return node("Report", "email", **{"to": "a@example.org", "subject": "News", "body": "{{ json.text }}"} | parameters)


def shown(run):
    """For each place that shows a run, whether the post's text is there."""
    routes = [f"runs/{run.pk}/", "runs/", "workflows/", f"workflows/{run.workflow_id}/samples/"]
    routes += [f"runs/{run.pk}/items/?node={name}" for name in ("Posts", "Text")]
    pages = [f"/workflows/runs/{run.pk}/", "/workflows/", f"/workflows/{run.workflow_id}/runs/"]
    return {route: SECRET in json.dumps(call("get", route)[1]) for route in routes} | {
        page: SECRET in admin_client().get(page).text for page in pages
    }


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_post_is_not_published_by_a_retry(begun, post, settings, change):
    report = new_topic(raw="{{ json.text }}", allow_wider_audience=True)
    run = begun(chain(posts_of(post), ALL_TEXT, report), before="Report")
    runs.cancel(run)
    CHANGES[change](post, settings)
    assert REFUSAL in call("get", f"runs/{run.pk}/")[1]["warnings"][0]
    assert drive(runs.retry(run.pk)).status == "error"
    assert REFUSAL in call("get", f"runs/{run.pk}/")[1]["error"]
    assert not Topic.objects.filter(title="Quokka report").exists()


def test_a_category_that_closes_to_the_actor_stops_a_send_that_skips_the_audience_check(begun, post, mailoutbox):
    nodes = posts_of(post, actor_username="logged_in"), ALL_TEXT, mail(allow_wider_audience=True)
    run = begun(chain(*nodes), before="Report")
    Category.objects.filter(pk=DEV).update(readers=[1])
    assert REFUSAL in drive(run).error
    assert mailoutbox == []


@pytest.mark.parametrize("begun", ["this release"], indirect=True)
@pytest.mark.parametrize("kind", ["reply", "tags", "e-mail", "http", "discourse"])
def test_every_kind_of_write_and_send_is_checked(begun, post, settings, mailoutbox, kind):
    target = PostFactory()
    with mock_server(lambda request: (200, {})) as server:
        settings.POSTSFILTER_HTTP_PRIVATE_HOSTS = "127.0.0.1"
        settings.POSTSFILTER_DISCOURSE_URL, settings.POSTSFILTER_DISCOURSE_API_KEY = server.url, "the-key"
        action = {
            "reply": node("Report", "create_post", topic_id=target.topic_id, raw="{{ json.text }}"),
            "tags": node("Report", "topic", operation="add_tags", topic_id=target.topic_id, tags="{{ 'seen' }}"),
            "e-mail": mail(),
            "http": node("Report", "http_request", url=server.url, method="POST", body="{{ json.text }}"),
            "discourse": new_topic(raw="{{ json.text }}", deliver_to="discourse"),
        }[kind]
        run = begun(chain(posts_of(post), ALL_TEXT, action), before="Report")
        posting.delete_post(actor("ada"), post)
        assert REFUSAL in drive(run).error
    assert (server.requests, mailoutbox, target.topic.posts.count(), target.topic.tags.count()) == ([], [], 1, 0)


@pytest.mark.parametrize("kind", ["post", "topic", "topics", "trigger"])
def test_every_kind_of_read_is_remembered(begun, mailoutbox, kind):
    first = PostFactory(raw=SECRET)
    reading = {
        "post": node("Posts", "post", operation="get", post_id=first.pk),
        "topic": node("Posts", "topic", operation="get", topic_id=first.topic_id),
        "topics": node("Posts", "topic", operation="list", topics=[first.topic_id]),
        "trigger": node("Posts", "trigger:post_created", query=f"post:{first.pk}"),
    }[kind]
    run = begun(chain(reading, ALL_TEXT, mail()), before="Report")
    posting.set_hidden(actor("ada"), first, True)
    assert REFUSAL in drive(run).error
    assert mailoutbox == []


def test_a_post_deleted_during_discourses_rate_limit_is_not_sent(post, settings, monkeypatch):
    monkeypatch.setattr(Context, "sleep", lambda *_: posting.delete_post(actor("ada"), post))
    with mock_server(lambda request: (429, {}) if len(server.requests) == 1 else (500, {})) as server:
        settings.POSTSFILTER_DISCOURSE_URL, settings.POSTSFILTER_DISCOURSE_API_KEY = server.url, "the-key"
        report = new_topic(raw="{{ json.text }}", deliver_to="discourse")
        assert REFUSAL in drive(runs.start(read_definition(chain(posts_of(post), ALL_TEXT, report)))).error
    assert len(server.requests) == 1


def test_what_was_private_when_read_or_is_no_more_private_now_goes_on(begun, post):
    posting.set_hidden(actor("ada"), post, True)
    run = begun(chain(posts_of(post), ALL_TEXT, new_topic(raw="{{ json.text }}", category="staff")), before="Report")
    Topic.objects.filter(pk=post.topic_id).update(category=FEATURES)
    assert drive(run).error == ""
    assert SECRET in json.dumps(call("get", f"runs/{run.pk}/items/?node=Report")[1])


def test_one_hidden_post_does_not_excuse_the_hiding_of_another(post):
    posting.set_hidden(actor("ada"), PostFactory(raw="Rude", topic=post.topic), True)
    run = drive(runs.start(read_definition(chain(posts_of(post))))).run
    assert call("get", f"runs/{run.pk}/items/?node=Posts")[0] == 200
    posting.set_hidden(actor("ada"), post, True)
    assert call("get", f"runs/{run.pk}/items/?node=Posts")[0] == 403


@pytest.mark.parametrize(
    ("begun", "change"),
    [("this release", "deleted"), ("this release", "excluded"), ("0.1.0", "hidden")],
    indirect=["begun"],
)
def test_items_logs_and_errors_are_withheld_from_the_nodes_that_saw_the_post(begun, post, settings, change):
    failing = node("Fail", "code", code="raise ValueError(nodes['Posts']['items'][0]['json']['post']['raw'])")
    nodes = [START, posts_of(post, post_type="reply"), ALL_TEXT, failing, giving({"word": "unrelated"}, name="Aside")]
    connections = [("Start", "Posts"), ("Posts", "Text"), ("Text", "Fail"), ("Start", "Aside")]
    run = drive(begun(graph(nodes, connections), before="Fail")).run
    assert set(shown(run).values()) == {True}
    REMOVALS[change](post, settings)
    assert [place for place, is_shown in shown(run).items() if is_shown] == []
    described = call("get", f"runs/{run.pk}/")[1]["nodes"]
    assert [name for name, each in described.items() if not each["withheld"]] == ["Start", "Aside"]
    assert described["Posts"]["summary"] == {}
    assert "unrelated" in admin_client().get(f"/workflows/runs/{run.pk}/").text
    assert set(call("get", f"workflows/{run.workflow_id}/samples/")[1]) == {"Start", "Aside"}


def test_the_command_prints_nothing_of_a_post_that_was_deleted_during_its_run(post, monkeypatch, capsys):
    def run_in_foreground(_, definition, now, fields):
        run = drive(runs.start(definition, now=now, **fields)).run
        posting.delete_post(actor("ada"), post)
        return run

    monkeypatch.setattr(Command, "run_in_foreground", run_in_foreground)
    workflows.create(read_definition(chain(posts_of(post), ALL_TEXT)))
    call_command("run_workflow", "Test", "--json")
    printed = capsys.readouterr().out
    assert SECRET not in printed
    assert [each["withheld"] for each in json.loads(printed)["nodes"].values()] == [False, True, True]


def test_admins_still_see_a_post_that_only_became_more_private(begun, post, settings):
    run = drive(begun(chain(posts_of(post), ALL_TEXT), before="Text")).run
    for restrict in RESTRICTIONS.values():
        restrict(post, settings)
    assert SECRET in admin_client().get(f"/workflows/runs/{run.pk}/").text


def test_a_post_that_the_run_made_is_withheld_once_deleted_and_one_of_a_test_never_is():
    definition = read_definition(chain(new_topic(raw=SECRET)))
    test, real = (drive(runs.start(definition, dry_run=dry_run)) for dry_run in (True, False))
    posting.delete_post(actor("ada"), real.last[0]["post"]["id"])
    for _release in ("this one", "0.1.0"):
        assert [call("get", f"runs/{each.run.pk}/items/?node=Report")[0] for each in (test, real)] == [200, 403]
        NodeRun.objects.update(posts_read=None)


def test_a_new_run_in_its_place_reads_again_for_the_same_time(begun, post, mailoutbox):
    run = begun(chain(posts_of(post), ALL_TEXT, mail()), before="Report")
    posting.delete_post(actor("ada"), post)
    drive(run)
    again = drive(Run.objects.get(pk=call("post", f"runs/{run.pk}/restart/", {})[1]["id"]))
    assert (again.status, again.run.now) == ("success", run.now)
    assert ("An opening" in mailoutbox[0].body, SECRET in mailoutbox[0].body) == (True, False)


class TestOneSendForEachPost:
    @pytest.fixture
    def sending(self, monkeypatch, mailoutbox):
        """Mails each of `count` posts, and deletes the post at `place` as the first message goes."""

        def send(count, place):
            topic = TopicFactory()
            posts = Post.objects.bulk_create(Post(topic=topic, number=n + 1, raw=f"Text {n}") for n in range(count))
            deliver = EmailBackend.send_messages

            def deleting(backend, messages):
                Post.objects.filter(pk=posts[place].pk).update(deleted=True)
                return deliver(backend, messages)

            monkeypatch.setattr(EmailBackend, "send_messages", deleting)
            nodes = listing(topics=[topic.pk], order="oldest", max_results=count), mail(body="{{ json.post.raw }}")
            with CaptureQueriesContext(connection) as queries:
                assert REFUSAL in drive(runs.start(read_definition(chain(*nodes)))).error
            whole_list = ",".join(str(each.pk) for each in posts)
            return len(mailoutbox), sum(whole_list in query["sql"] for query in queries)

        return send

    def test_a_short_list_is_checked_whole_each_time(self, sending):
        assert sending(5, place=4)[0] == 1

    def test_a_long_list_is_not_but_the_post_in_hand_is(self, sending, monkeypatch):
        monkeypatch.setattr("postsfilter_workflows.runtime.post_reads._SECONDS_BETWEEN_FULL_CHECKS", 3_600)
        # Once before the first message, and twice as `drive` finds what is withheld.
        sent, whole_checks = sending(1_001, place=20)
        assert (sent, whole_checks <= 3) == (20, True)

    def test_a_long_list_is_checked_whole_again_after_a_while(self, sending, monkeypatch):
        monkeypatch.setattr("postsfilter_workflows.runtime.post_reads._SECONDS_BETWEEN_FULL_CHECKS", 0)
        assert sending(1_001, place=1_000)[0] == 1
