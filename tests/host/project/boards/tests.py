"""The example of docs/own-models.md at work. tests/host/test_own_models.py runs these in a project of its own."""

import threading
from io import StringIO
from unittest import mock

from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.test import TransactionTestCase, override_settings
from django.test.utils import CaptureQueriesContext

from boards.models import Board, Label, Message, Thread
from boards.search import Boards
from postsfilter import Guardian, PostsFilter, checks, posting, serialize_posts
from postsfilter.extensions import registry
from postsfilter.host import syncing
from postsfilter.models import Event, Member, Post
from postsfilter.plugins import EVERYONE, Computed, FromModel, sync_host_forum
from postsfilter.saved_filters import create_saved_filter

APPLY = "postsfilter.host.updating.apply"


def seen(user=None, query=""):
    guardian = user if isinstance(user, Guardian) else Guardian(user)
    return sorted(post.raw for post in PostsFilter(query, guardian).search())


class BoardsTest(TransactionTestCase):
    def setUp(self):
        self.jane, self.sam = User.objects.create(username="jane"), User.objects.create(username="sam")
        self.staff = Group.objects.create(name="staff")
        self.staff.user_set.add(self.jane)
        self.lobby, self.office = (
            Board.objects.create(title="Lobby", is_public=True),
            Board.objects.create(title="Staff"),
        )
        self.office.groups.add(self.staff)
        self.open = Thread.objects.create(board=self.lobby, subject="Welcome", starter=self.sam)
        self.closed = Thread.objects.create(board=self.office, subject="Money", starter=self.jane)
        self.hello = Message.objects.create(thread=self.open, author=self.sam, body="hello")
        self.budget = Message.objects.create(thread=self.closed, author=self.jane, body="budget")

    def declare(self, **attributes):
        self.enterContext(registry.temporarily())
        registry.host_forums.clear()
        registry.periodic_tasks.pop("sync", None)
        registry.add_host_forum(type("Other", (Boards,), attributes)())

    def assert_current(self):
        self.assertEqual(dict(sync_host_forum().changes), {})

    def test_views_trust_levels_and_automated_posts_can_be_declared(self):
        self.declare(
            members=FromModel(User, username="username", trust_level=lambda user: len(user.username)),
            topics=FromModel(Thread, **Boards.topics.fields, view_count=7),
            posts=FromModel(Message, **Boards.posts.fields, automated=lambda message: message.body == "hello"),
        )
        sync_host_forum()
        self.assertEqual(seen(self.jane, "topic_views:7 trust_level:3 automated:yes"), ["hello"])
        self.assert_current()
        self.declare(posts=FromModel(Message, **Boards.posts.fields, automated=False))
        sync_host_forum()
        self.assertEqual(seen(self.jane, "automated:yes"), [])

    def test_sync_loads_the_forum_and_links_to_its_pages(self):
        self.assertEqual(Post.objects.count(), 0)
        self.assertEqual([message.id for message in checks.check_forum(["default"])], ["postsfilter.W030"])
        call_command("sync", stdout=(output := StringIO()))
        self.assertIn("2 posts in 2 topics", output.getvalue())
        self.assertEqual((seen(), seen(self.sam), seen(self.jane)), (["hello"], ["hello"], ["budget", "hello"]))
        call_command("posts", "category:staff keywords:budget", "--as", "jane", "--count", stdout=(count := StringIO()))
        self.assertEqual(count.getvalue(), "1\n")
        path = f"/threads/{self.open.pk}/#message-{self.hello.pk}"
        self.client.force_login(self.sam)
        (post,) = self.client.get("/forum/api/posts/").json()["results"]
        self.assertEqual((post["post_url"], post["url"]), (path, f"http://testserver{path}"))
        self.assertContains(self.client.get("/forum/?q=keywords:hello"), f'href="{path}"')
        with override_settings(POSTSFILTER_BASE_URL="https://example.org"):
            self.assertEqual(serialize_posts(Post.objects.all())[0]["post_url"], f"https://example.org{path}")
        with mock.patch.object(Boards, "post_url", return_value="javascript:x"), self.assertLogs("postsfilter"):
            self.assertIn("/forum/t/", serialize_posts(Post.objects.all())[0]["post_url"])
        self.assert_current()

    def test_signals_follow_saves_deletions_and_links(self):
        sync_host_forum()
        late = Message.objects.create(thread=self.open, author=self.jane, body="late", approved=False)
        Message.objects.create(thread=self.open, body="third")
        self.assertEqual(seen(), ["hello", "third"])
        late.approved = True
        late.save()
        self.hello.delete()
        self.assertEqual(seen(query="post_type:first"), ["late"])
        self.open.labels.add(label := Label.objects.create(name="news"))
        self.assertEqual(seen(query="tag:news"), ["late", "third"])
        label.thread_set.clear()
        self.assertEqual(seen(query="tag:news"), [])
        self.sam.groups.add(self.staff)
        self.jane.groups.clear()
        self.assertEqual(("budget" in seen(self.sam), "budget" in seen(self.jane)), (True, False))
        late.thread = self.closed
        late.save()
        self.assertEqual(seen(query="post_type:first"), ["third"])
        self.jane.delete()
        self.assert_current()
        self.sam.is_active = False
        self.sam.save()
        self.assertEqual(seen(Guardian.for_username("sam")), ["third"])
        self.lobby.delete()
        self.assertEqual(seen(Guardian.for_username("system")), ["budget", "late"])
        self.assert_current()

    def test_a_transaction_is_mirrored_once_and_a_rollback_never(self):
        sync_host_forum()
        Event.objects.all().delete()
        with transaction.atomic():
            Message.objects.create(thread=self.open, body="never")
            transaction.set_rollback(True)
        with transaction.atomic():
            for self.hello.body in ("one", "two"):
                self.hello.save()
            Message.objects.filter(pk=self.hello.pk).update(body="three")
            self.assertEqual(seen(), ["hello"])
        self.assertEqual(seen(), ["three"])
        self.assertEqual(list(Event.objects.values_list("type", "origin")), [("post.edited", "sync")])

    def test_the_pass_catches_what_sends_no_signal_in_few_queries(self):
        sync_host_forum()
        with CaptureQueriesContext(connection) as small:
            self.assert_current()
        (kim,) = User.objects.bulk_create([User(username="kim")])
        threads = Thread.objects.bulk_create(Thread(board=self.office, subject="More") for _ in range(30))
        Message.objects.bulk_create(Message(thread=thread, author=kim, body="more") for thread in threads)
        Board.objects.update(is_public=False)
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM boards_message WHERE body = 'budget'")
            cursor.execute("UPDATE auth_user_groups SET user_id = %s", [kim.pk])
        registry.periodic_tasks["sync"].run()
        self.assertEqual((seen(), seen(self.jane), seen(kim)), ([], [], ["more"] * 30))
        with CaptureQueriesContext(connection) as large:
            self.assert_current()
        self.assertEqual(len(large), len(small))
        self.assertEqual([query for query in large if not query["sql"].startswith("SELECT")], [])

    def test_the_pass_neither_blocks_nor_undoes_a_newer_write(self):
        sync_host_forum()
        Message.objects.filter(pk=self.hello.pk).update(body="older")
        compare = syncing.Comparison.posts

        def save():
            self.hello.body = "newer"
            self.hello.save()
            connection.close()

        def compare_then_lose_the_race(comparison, *arguments):
            changes = compare(comparison, *arguments)
            if type(comparison) is syncing.Comparison:
                (writer := threading.Thread(target=save)).start()
                writer.join()
            return changes

        with mock.patch.object(syncing.Comparison, "posts", compare_then_lose_the_race):
            sync_host_forum()
        self.assertEqual(seen(), ["newer"])

    def test_a_failure_is_loud_spares_the_save_and_is_repaired(self):
        sync_host_forum()

        def fail(*arguments, **keywords):
            connection.cursor().execute("SELECT * FROM no_such_table")

        with mock.patch(APPLY, fail):
            with self.assertLogs("postsfilter.host", "CRITICAL"), transaction.atomic():
                self.lobby.is_public = False
                self.lobby.save()
            with self.assertLogs("postsfilter.host", "CRITICAL"), self.assertRaisesMessage(CommandError, "lost access"):
                call_command("sync")
        self.assertFalse(Board.objects.get(pk=self.lobby.pk).is_public)
        sync_host_forum()
        self.assertEqual(seen(), [])

    def test_what_cannot_be_understood_is_private(self):
        sync_host_forum()
        mistakes = [lambda board: 1 / 0, lambda board: None, lambda board: "all", True, [self.staff.pk, 999_999]]
        declarations = [FromModel(Board, name="title", readers=readers) for readers in mistakes]
        declarations += [FromModel(Board, name="title"), Computed(lambda: 1 / 0, watch=[])]
        for categories in declarations:
            with mock.patch.object(Boards, "categories", categories), self.assertLogs("postsfilter.host", "ERROR"):
                self.assertIn("made private", str(sync_host_forum()))
            self.assertEqual(seen(self.jane), [])
            sync_host_forum()
            self.assertEqual(seen(self.jane), ["budget", "hello"])
        with self.assertLogs("postsfilter.host", "ERROR"):
            self.closed.board = None
            self.closed.save()
        self.assertEqual(seen(), ["hello"])

    def test_computed_records_follow_only_the_watched_columns(self):
        def compute():
            return [{"id": board.pk, "name": board.title, "readers": EVERYONE} for board in Board.objects.all()]

        self.declare(categories=Computed(spy := mock.Mock(side_effect=compute), watch={Board: ["title"]}))
        sync_host_forum()
        spy.reset_mock()
        self.office.save()
        self.assertEqual(spy.call_count, 0)
        self.office.title = "Open"
        self.office.save()
        self.assertEqual((spy.call_count, seen(query="category:open")), (1, ["budget"]))

    def test_a_login_with_a_member_of_its_own_moves_over(self):
        posting.create_topic(Guardian(self.jane), "Written here", "local")
        saved = create_saved_filter(Guardian(self.jane), "mine", "keywords:budget")
        sync_host_forum()
        self.assertEqual(Member.objects.get(user=self.jane).pk, self.jane.pk)
        self.assertEqual(seen(self.jane, f"saved:{saved.name}"), ["budget"])
        self.assertEqual(seen(query="username:jane-local"), ["local"])
        self.assert_current()

    def test_checks_name_each_mistake(self):
        self.assertEqual(checks.check_host_forum(), [])
        self.declare(
            tags=FromModel(Session, name="session_key"),
            topics=FromModel(Thread, titel="subject", category="bord", created_at="labels__name"),
        )
        messages = "\n".join(message.msg for message in checks.check_host_forum())
        for text in (
            "integer primary keys",
            "lacks the field 'title'",
            "Did you mean 'title'",
            "'bord'",
            "many values",
        ):
            self.assertIn(text, messages)
        registry.add_host_forum(Boards())
        self.assertIn("Register only one", checks.check_host_forum()[0].msg)
        registry.host_forums.clear()
        with self.assertRaisesMessage(CommandError, "nothing to sync"):
            call_command("sync")
