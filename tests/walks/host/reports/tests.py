"""The project's own tests."""

import html
import re
from urllib.parse import urljoin, urlsplit

from django.apps import apps
from django.conf import settings
from django.contrib.staticfiles import finders
from django.db import connection
from django.test import Client, TestCase, TransactionTestCase
from drf_spectacular.generators import SchemaGenerator

from postsfilter import Guardian, PostsFilter, posting
from postsfilter.models import FIRST_LOCAL_ID, ApiToken, Member, Post
from postsfilter.testing import make_post
from reports.forum import fill

JSON = "application/json"


class ForumTests(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.forum = fill()

    def found(self, user, query):
        self.client.force_login(user)
        return [post["id"] for post in self.client.get("/own/search/", {"q": query}).json()["posts"]]

    def test_the_people_page_links_a_login_to_a_member(self):
        self.client.force_login(self.forum.boss)
        member, path = Member.objects.create(username="joseph"), "/forum/people/?login=joe.bloggs%40corp.example"
        self.assertNotContains(self.client.get("/forum/people/?search=joe"), "Add a login")
        form = {"change": "link", "member": "joseph", "revision": self.client.get(path).context["revision"]}
        self.assertContains(self.client.post(path, form, follow=True), "The member was saved.")
        self.assertEqual(Guardian(self.forum.joe).member, member)

    def test_each_user_finds_what_they_may_see(self):
        forum = self.forum
        self.assertEqual(self.found(forum.jane, "keywords:quokka"), [forum.private.pk, forum.reply.pk, forum.first.pk])
        self.assertEqual(self.found(forum.joe, "keywords:quokka"), [forum.reply.pk, forum.first.pk])
        self.assertEqual(self.found(forum.jane, "likes:>5"), [forum.reply.pk])
        posting.set_hidden(Guardian(forum.boss), forum.reply, True)
        self.assertEqual(self.found(forum.jane, "likes:>5"), [])

    def test_a_post_is_undone_with_the_request_that_wrote_it(self):
        self.client.force_login(self.forum.joe)
        with self.assertRaises(RuntimeError), self.assertLogs("django.request"):
            self.client.post("/own/ask/", {"text": "A wombat", "fail": "yes"})
        self.assertEqual(self.found(self.forum.joe, "keywords:wombat"), [])
        url = self.client.post("/own/ask/", {"text": "A wombat"}).json()["url"]
        self.assertContains(self.client.get(url), "A wombat")

    def test_no_address_is_public(self):
        self.client.force_login(self.forum.jane)
        for path in ("/forum/", "/forum/api/posts/", "/forum/api/filters/username/values/", self.forum.reply.url):
            self.assertNotRegex(self.client.get(path).content.decode(), "big.boss|joe.bloggs")
            self.assertContains(self.client.get(path), self.forum.reply.author.username)

    def test_the_projects_defaults_hold_for_its_own_api(self):
        answers = [self.client.get("/own/ping/").json() for _ in range(2)]
        self.assertEqual(answers, [{"envelope": "pong"}, {"envelope": "Fine"}])
        self.assertEqual(list(SchemaGenerator().get_schema(public=True)["paths"]), ["/own/ping/"])

    def test_they_do_not_open_ours(self):
        basic = {"Authorization": "Basic YmlnLmJvc3NAY29ycC5leGFtcGxlOnNlY3JldA=="}
        for headers in ({}, basic, {"Authorization": "Token wrong"}):
            for path in ("posts/", "posts/export/", "filters/", "schema/"):
                answer = self.client.get(f"/forum/api/{path}", headers=headers)
                self.assertEqual((answer.status_code, list(answer.json())), (401, ["errors"]))
        with self.settings(POSTSFILTER_PUBLIC=True):
            self.assertEqual(self.client.get("/forum/api/posts/count/").json(), {"count": 2})
            self.assertEqual(self.client.post("/forum/api/topics/", {}, JSON).status_code, 401)

    def test_they_do_not_change_ours(self):
        self.client.force_login(self.forum.jane)
        page = self.client.get("/forum/api/posts/?limit=2").json()
        self.assertEqual((list(page), len(page["results"])), (["results", "next", "warnings"], 2))
        self.assertEqual(self.client.get(page["next"]).json()["results"][0]["id"], self.forum.first.pk)
        self.assertEqual(self.client.get("/forum/api/posts/?version=v1").status_code, 400)
        refusal = self.client.post(f"/forum/api/topics/{self.forum.private.topic_id}/tags/", {}, JSON)
        self.assertEqual(refusal.json()["errors"][0]["message"], "Give add, remove or replace.")

    def test_the_schema_has_the_prefix(self):
        self.client.force_login(self.forum.jane)
        schema = self.client.get("/forum/api/schema/").json()
        self.assertEqual({path[:11] for path in schema["paths"]}, {"/forum/api/"})
        self.assertEqual(schema["paths"]["/forum/api/posts/"]["get"]["operationId"], "list_posts")
        self.assertNotIn("servers", schema)

    def test_a_token_acts_as_its_user_until_it_is_revoked(self):
        self.client.force_login(self.forum.jane)
        key = re.search(r"pf_[\w-]{40,}", self.client.post("/forum/settings/", follow=True).content.decode())[0]
        program = Client(enforce_csrf_checks=True, headers={"Authorization": f"Token {key}"})
        post = program.post("/forum/api/topics/", {"title": "New", "raw": "Text", "category": "deals"}, JSON).json()
        self.assertEqual(post["username"], "jane")
        self.assertEqual(post["post_url"], f"/forum/t/new/{post['topic_id']}/1")
        revoked = self.client.post(f"/forum/settings/tokens/{ApiToken.objects.get().pk}/revoke/")
        self.assertRedirects(revoked, "/forum/settings/")
        self.assertEqual(program.get("/forum/api/posts/").status_code, 401)

    def test_the_admin_links_a_login_to_a_member(self):
        self.client.force_login(self.forum.boss)
        member = Member.objects.create(username="joseph")
        path = f"/admin/postsfilter/member/{member.pk}/change/"
        self.assertContains(self.client.get(path), "admin-autocomplete")
        saved = self.client.post(path, {"username": "joseph", "user": self.forum.joe.pk}, follow=True)
        self.assertContains(saved, "joe.bloggs@corp.example")
        self.assertEqual(Guardian(self.forum.joe).member, member)

    def test_boolean_tests_are_written_as_the_partial_indexes_are(self):
        self.assertNotRegex(str(PostsFilter("keywords:quokka").search().query), "= (True|False)")
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("SELECT sql FROM sqlite_master WHERE name = 'pf_post_created'")
                self.assertIn('WHERE NOT "deleted"', cursor.fetchone()[0])

    def test_a_deleted_user_leaves_their_posts(self):
        self.forum.joe.delete()
        self.assertEqual(self.found(self.forum.jane, "likes:7"), [self.forum.reply.pk])

    def test_every_link_and_redirect_has_the_prefix(self):
        self.assertRedirects(self.client.get("/forum/saved/"), "/accounts/login/?next=/forum/saved/")
        self.client.force_login(self.forum.boss)
        self.assertRedirects(self.client.get("/forum/?q=tag:news&was_order="), "/forum/?q=tag%3Anews")
        expected = {"/forum/api/docs/", "/forum/settings/", self.forum.reply.url}
        if apps.is_installed("postsfilter_workflows"):
            editor = self.client.post("/forum/workflows/", {"template": "weekly_digest"})["Location"]
            self.assertEqual(self.forum.boss.postsfilter_workflows.count(), 1)
            expected |= {editor, "/forum/reports/new/", "/forum/research/"}
        self.assertLessEqual(expected, self.crawl("/forum/"))

    def crawl(self, start):
        seen, waiting = set(), [start]
        while waiting:
            url = waiting.pop()
            path = urlsplit(url).path
            if path in seen or path.startswith(("/admin/", "/accounts/")):
                continue
            seen.add(path)
            if path.startswith(settings.STATIC_URL):
                self.assertTrue(finders.find(path.removeprefix(settings.STATIC_URL)), path)
                continue
            self.assertTrue(path.startswith("/forum/"), url)
            answer = self.client.get(url)
            self.assertIn(answer.status_code, (200, 405), url)
            if answer["Content-Type"].startswith("text/html"):
                links = re.findall(r'\b(?:href|src|action|data-schema|data-pages)="([^"]*)"', answer.content.decode())
                waiting += [urljoin(url, html.unescape(link)) for link in links]
        return seen


class FlushTests(TransactionTestCase):
    """Each starts after the other's flush."""

    def test_one(self):
        self.leaves_nothing_behind()

    def test_another(self):
        self.leaves_nothing_behind()

    def leaves_nothing_behind(self):
        with connection.cursor() as cursor:
            cursor.execute("SELECT COUNT(*) FROM postsfilter_posttext")
            self.assertEqual(cursor.fetchone(), (0,))
        post = make_post("A bilby", id=FIRST_LOCAL_ID + 500)
        self.assertEqual(list(PostsFilter("keywords:bilby").search()), [post])
        self.assertGreaterEqual(post.topic_id, FIRST_LOCAL_ID)
        self.assertEqual(Post.objects.count(), 1)
