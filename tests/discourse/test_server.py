"""The test server itself: its answers fit Discourse's OpenAPI file, and it has the traps that it claims."""

import base64
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, IncompleteRead
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from jsonschema import Draft202012Validator

from postsfilter.models import Member, Topic
from postsfilter.sources.importing import import_forum
from tests.discourse.server import FULL, NEW, OLD, READ, WEBHOOK_SECRET, Forum, Server, ServerProcess, small_forum
from tests.helpers import CASES, CONFORMANCE, ROOT, run

no_database = pytest.mark.no_database
both_dialects = pytest.mark.parametrize("dialect", [OLD, NEW], ids=["old", "new"])

TEXT = "Some text that is long enough to post."
TITLE = "A title that is long enough"
QUERIES = "/admin/plugins/explorer/queries"

# The OpenAPI file's schemas were made from single examples. These fields depart from them, as Discourse's source does.
UNDOCUMENTED = {"count", "posts_count", "post_url", "flair_group_id", "badges_granted", "tags", "tags_descriptions"}
OPTIONAL = {"link_counts", "excerpt", "display_name"}
NULLABLE = {"image_url", "bookmarked", "liked", "extras"}


@pytest.fixture(scope="module")
def openapi():
    path = ROOT.parent / "shared" / "data" / "discourse-api" / "openapi.json"
    if not path.is_file():
        pytest.skip(f"Discourse's OpenAPI file {path} is absent. It is not part of the repository.")
    return json.loads(path.read_text())["paths"]


def departures(schema, data):
    for error in Draft202012Validator(schema).iter_errors(data):
        if error.validator == "additionalProperties":
            fields = error.instance.keys() - error.schema["properties"].keys() - UNDOCUMENTED
        elif error.validator == "required":
            fields = set(error.validator_value) - error.instance.keys() - OPTIONAL
        else:
            fields = set() if error.instance is None and error.path[-1] in NULLABLE else {error.message}
        yield from (f"{error.json_path} {error.validator}: {field}" for field in fields)


def listed(server, query="", **options):
    return [topic["id"] for topic in server.get(f"/latest.json?{query}", **options)["topic_list"]["topics"]]


def feed(server, query="", **options):
    return [post["id"] for post in server.get(f"/posts.json?{query}", **options)["latest_posts"]]


def statuses(server, *paths, **options):
    return [server.call("GET", path, **options).status for path in paths]


def events(forum):
    return [webhook.event for webhook in forum.take_webhooks()]


def explore(server, sql, limit=None, **params):
    query = server.call("POST", QUERIES, {"query": {"name": "Test"}}).json()["query"]
    server.call("PUT", f"{QUERIES}/{query['id']}", {"query": {"sql": sql}})
    fields = {"params": json.dumps(params)} | ({"limit": limit} if limit else {})
    return server.call("POST", f"{QUERIES}/{query['id']}/run", fields)


@no_database
@pytest.mark.parametrize(
    ("method", "template", "path", "data"),
    [
        *(("GET", path, path, None) for path in ("/posts.json", "/latest.json", "/site.json", "/tags.json")),
        *(("GET", path, path, None) for path in ("/site/basic-info.json", "/tag_groups.json", "/groups.json")),
        ("GET", "/categories.json", "/categories.json?include_subcategories=true", None),
        ("GET", "/c/{id}/show.json", "/c/2/show.json", None),
        ("GET", "/c/{slug}/{id}.json", "/c/general/1.json", None),
        ("GET", "/posts/{id}.json", "/posts/2.json", None),
        ("GET", "/t/{id}.json", "/t/1.json", None),
        ("GET", "/t/{id}/posts.json", "/t/1/posts.json?post_ids[]=2", None),
        ("GET", "/groups/{name}/members.json", "/groups/team/members.json", None),
        ("GET", "/admin/users/list/{flag}.json", "/admin/users/list/new.json", None),
        ("GET", "/admin/users.json", "/admin/users.json", None),
        ("GET", "/admin/users/{id}.json", "/admin/users/3.json", None),
        ("POST", "/posts.json", "/posts.json", {"title": TITLE, "raw": TEXT, "category": 1}),
        ("PUT", "/posts/{id}.json", "/posts/2.json", {"post": {"raw": TEXT}}),
        ("PUT", "/t/-/{id}.json", "/t/-/1.json", {"title": TITLE}),
        ("PUT", "/t/{id}/status.json", "/t/1/status.json", {"status": "closed", "enabled": "true"}),
    ],
    ids=lambda value: value if isinstance(value, str) and "{" not in value else "",
)
def test_answers_fit_the_openapi_file(discourse, openapi, method, template, path, data):
    forum = discourse.forum
    forum.use(plugins=())
    forum.like(2, "sam")
    forum.create_tag_group("Priorities", ["urgent"], {"staff": FULL, "everyone": READ})
    for category in (1, 2):
        forum.update("categories", category, topic_id=forum.create_topic("About", TEXT, category))
    answer = discourse.call(method, path, data, user="ada")
    schema = openapi[template][method.lower()]["responses"]["200"]["content"]["application/json"]["schema"]
    assert answer.status == 200
    assert sorted(set(departures(schema, answer.json()))) == []


def test_a_backup_of_the_conformance_forum_is_the_same_forum(db, tmp_path, conformance_discourse):
    forum = conformance_discourse.forum
    forum.delete("backup_metadata")
    import_forum(CONFORMANCE / "discourse-backup.sql.gz")
    # That backup lacks these two columns, which the server fills with their defaults.
    Topic.objects.update(view_count=0)
    Member.objects.update(trust_level=1)
    assert not import_forum(forum.write_backup(tmp_path / "same.sql")).changes
    post = forum.reply(1, "A tab\t, a backslash \\N, a return\r and\n\nzanzibar", "sam")
    import_forum(forum.write_backup(tmp_path / "later.sql.gz"))
    assert [(each.pk, each.raw) for each in run("keywords:zanzibar", "ada").search()] == [
        (post, forum.get("posts", post)["raw"])
    ]


def test_an_archive_gives_the_conformance_answers(db, tmp_path):
    import_forum(Forum.create(CONFORMANCE / "forum.jsonl").write_backup(tmp_path / "backup.sql"))
    for case in [case for case in CASES if "close_reason:" not in case["query"]][::15]:
        for name, expected in case.get("ids", {}).items():
            assert [post.pk for post in run(case["query"], name).search()] == expected, (case["query"], name)


@no_database
@both_dialects
def test_an_admin_can_reach_every_post_of_the_conformance_forum(conformance_discourse, dialect):
    server, forum = conformance_discourse, conformance_discourse.forum
    forum.use(dialect)
    topic_ids = [pk for page in range(3) for pk in listed(server, f"order=created&page={page}")]
    topic_ids += listed(server, "category=11")
    views = [server.get(f"/t/{topic_id}.json?include_raw=1") for topic_id in topic_ids]
    posts = {post["id"]: post for view in views for post in view["post_stream"]["posts"]}
    rows = forum.rows("""
        SELECT posts.* FROM posts JOIN topics ON topics.id = topic_id
        WHERE archetype = 'regular' AND topics.deleted_at IS NULL AND posts.deleted_at IS NULL
    """)
    assert len(rows) > 150
    assert {pk: (post["raw"], post["version"] > 1) for pk, post in posts.items()} == {
        row["id"]: (row["raw"], row["updated_at"] > row["created_at"]) for row in rows
    }


@no_database
def test_the_two_rules_of_the_feed(discourse):
    forum = discourse.forum
    forum.hide_post(forum.reply(1, TEXT))
    forum.unlist_topic(forum.create_topic(TITLE, TEXT, 1))
    forum.create_message(TITLE, TEXT, "sam", ["kim"])
    for _ in range(50):
        forum.whisper(1, TEXT)
    assert (feed(discourse), feed(discourse, "before=3"), feed(discourse, user=None)) == ([3, 2, 1], [2, 1], [2, 1])
    forum.use(OLD)
    assert (feed(discourse), feed(discourse, "before=3")) == ([], [3, 2, 1])


@no_database
@both_dialects
def test_what_bumps_and_what_counts(discourse, dialect):
    forum = discourse.forum
    forum.use(dialect)
    forum.like(forum.whisper(1, TEXT, "mod"), "ada")
    forum.close_topic(1)
    notices = dialect is OLD
    for user, highest in (("ada", 3), ("kim", 2)):
        topic = discourse.get("/latest.json", user=user)["topic_list"]["topics"][-1]
        assert (topic["id"], topic["posts_count"], topic["like_count"]) == (1, 2 + notices, 0)
        assert topic["highest_post_number"] == (4 if notices else highest)
    last = forum.reply(1, TEXT)
    forum.reply(2, TEXT)
    forum.edit_post(last, "Changed")
    assert listed(discourse) == ([1, 2] if dialect is OLD else [2, 1])


@no_database
def test_what_lists_leave_out_and_put_first(discourse):
    forum = discourse.forum
    drafts = forum.create_category("Drafts", permissions={"staff": FULL})
    definition = forum.get("categories", drafts)["topic_id"]
    forum.set_settings(shared_drafts_category=drafts)
    draft = forum.create_draft(TITLE, TEXT, destination=1)
    forum.pin_topic(1)
    assert (listed(discourse), listed(discourse, "order=created")) == ([1, 2], [2, 1])
    assert (listed(discourse, "per_page=1&page=1"), listed(discourse, "topic_ids=2,4")) == ([2], [2])
    assert listed(discourse, f"category={drafts}") == [definition, draft]
    redirect = discourse.call("GET", f"/c/{drafts}.json?order=created")
    assert redirect.headers["Location"] == f"{discourse.url}/c/drafts/{drafts}.json?order=created"
    assert discourse.get(f"/c/drafts/{drafts}.json")["topic_list"]["topics"][1]["category_id"] == 1
    forum.mute("system", category=2)
    assert (listed(discourse), listed(discourse, "category=2")) == ([1], [2])
    forum.delete_topic(1)
    assert (listed(discourse), listed(discourse, "status=deleted")) == ([], [1])
    assert statuses(discourse, "/latest.json?per_page=101") == [400]


@no_database
def test_who_sees_deleted_restricted_and_private_topics(discourse):
    forum = discourse.forum
    message = forum.create_message(TITLE, TEXT, "sam", ["mod"])
    forum.delete_topic(1)
    paths = ("/t/1.json", "/posts/2.json", "/t/2.json", "/posts/3.json", f"/t/{message}.json")
    assert statuses(discourse, *paths) == [200] * 5
    assert discourse.get("/t/1.json")["deleted_at"]
    assert discourse.get("/posts/2.json")["deleted_at"] is None
    assert statuses(discourse, *paths, user="kim") == [404, 404, 404, 403, 404]
    forum.set_settings(detailed_404=True, suppress_secured_categories_from_admin=True)
    assert statuses(discourse, *paths, user="kim") == [410, 404, 403, 403, 403]
    assert (listed(discourse), statuses(discourse, "/t/2.json", "/c/2/show.json")) == ([], [403, 403])
    forum.set_settings(login_required=True)
    assert statuses(discourse, "/latest.json", "/site.json", "/site/basic-info.json", user=None) == [403, 403, 200]


@no_database
def test_streams_and_mega_topics(discourse):
    forum = discourse.forum
    whisper, hidden, deleted = forum.whisper(1, TEXT), forum.reply(1, TEXT), forum.reply(1, TEXT)
    forum.hide_post(hidden)
    forum.delete_post(deleted)
    assert discourse.get("/t/1.json")["post_stream"]["stream"] == [1, 2, whisper, hidden]
    public = discourse.get("/t/1.json?include_raw=false", user=None)["post_stream"]["posts"]
    assert [(post["id"], "raw" in post) for post in public] == [(1, True), (2, True), (hidden, False)]
    assert TEXT not in json.dumps(public)
    asked = discourse.get(f"/t/1/posts.json?post_ids[]=3&post_ids[]={deleted}")["post_stream"]["posts"]
    assert [post["id"] for post in asked] == [deleted]
    forum.use(mega_topic_posts=3, chunk_size=2)
    assert discourse.get("/t/1.json")["post_stream"].keys() == {"posts", "isMegaTopic", "lastId"}
    chunk = discourse.get("/t/1/posts.json?post_number=0&asc=true")["post_stream"]["posts"]
    assert [post["id"] for post in chunk] == [2, whisper]
    assert discourse.call("GET", "/t/1.json?page=9").headers["Location"].endswith("mondays/1.json?page=2")
    assert statuses(discourse, "/t/1/posts.json?" + "post_ids[]=1&" * 700) == [414]


@no_database
@both_dialects
def test_forms_of_tags_and_permissions(discourse, dialect):
    forum, is_new = discourse.forum, dialect is NEW
    forum.use(dialect)
    forum.add_synonym("bug", "defect")
    forum.limit_tags(2, tag_groups=[forum.create_tag_group("Priorities", ["urgent"], {"team": FULL})])
    assert discourse.get("/t/1.json")["tags"] == [{"id": 1, "name": "bug", "slug": "bug"} if is_new else "bug"]
    assert [tag["id"] for tag in discourse.get("/tags.json")["tags"]] == ([1, 2] if is_new else ["bug", "urgent"])
    assert discourse.get("/tag_groups.json")["tag_groups"][0]["permissions"] == {"41" if is_new else "team": FULL}
    assert discourse.get("/tag/bug/info.json")["tag_info"]["synonyms"][0]["name"] == "defect"
    assert discourse.get("/tag/urgent/info.json")["tag_info"]["category_ids"] == [2]
    assert statuses(discourse, "/tag/urgent/info.json", "/tag_groups.json", user="kim") == [404, 404]
    assert ("group_id" in discourse.get("/c/2/show.json")["category"]["group_permissions"][0]) == is_new
    assert "group_permissions" not in discourse.get("/c/2/show.json", user="sam")["category"]
    forms = [["defect", "New One"], [{"id": 3}, {"name": "New One"}]]
    assert discourse.call("PUT", "/t/2/tags", {"tags": forms[not is_new]}).status == 400
    assert discourse.call("PUT", "/t/2/tags", {"tags": forms[is_new]}).status == 200
    assert [tag["name"] for tag in forum.tags_of(2)] == ["bug", "new-one"]
    forum.set_settings(tagging_enabled=False)
    assert statuses(discourse, "/tags.json") == [404]
    assert "tags" not in discourse.get("/t/1.json")


@no_database
def test_lazy_categories(discourse):
    forum = discourse.forum
    children = [forum.create_category(f"Child {number}", parent=1, definition=False) for number in range(6)]

    def ids(query):
        return [each["id"] for each in discourse.get(f"/categories.json?{query}")["category_list"]["categories"]]

    assert (ids("include_subcategories=true"), ids("page=2")) == ([1, 2], [])
    assert len(discourse.get("/site.json")["categories"]) == 8
    forum.set_settings(lazy_load_categories_groups=[0])
    forum.use(categories_per_page=1)
    assert (ids("page=1"), ids("page=2")) == ([1, *children[:5]], [2])
    assert ids("parent_category_id=1&page=6") == children[5:]
    assert "categories" not in discourse.get("/site.json", user=None)


@no_database
def test_groups_and_users(discourse):
    forum = discourse.forum
    forum.create_user("stranger", staged=True)
    forum.add_member("team", "system")
    forum.add_member("team", "kim")
    forum.suspend("kim")
    team = discourse.get("/groups/team/members.json?order=added_at")
    assert ([user["username"] for user in team["members"]], team["meta"]["total"]) == (["kim", "sam"], 2)
    assert [group["id"] for group in discourse.get("/groups.json")["groups"]] == [1, 2, 3, 41, 10, 11, 12, 13, 14]
    users = discourse.get("/admin/users/list/new.json?order=created&asc=false")
    assert [user["id"] for user in users] == [-1, 1, 2, 3, 4, 5]
    assert [user["id"] for user in users if "email" in user] == [-1, 5]
    assert [user["suspended_till"][:4] for user in discourse.get("/admin/users/list/suspended.json")] == ["3026"]
    forum.set_admin("sam")
    assert [group["id"] for group in discourse.get("/admin/users/3.json")["groups"]] == [1, 3, 10, 11, 41]
    assert statuses(discourse, "/groups/team/members.json?limit=1001") == [400]


@no_database
def test_settings(discourse):
    path = "/admin/site_settings.json?names[]=whispers_allowed_groups&names[]=login_required"
    assert [entry["value"] for entry in discourse.get(path)["site_settings"]] == ["false", "3"]
    assert discourse.get("/site/settings.json", user=None)["min_topic_title_length"] == 15
    assert discourse.get("/about.json")["about"]["stats"]["posts_count"] == 3
    assert statuses(discourse, path, user="mod") == [404]
    discourse.forum.use(OLD)
    names = {entry["setting"] for entry in discourse.get(path)["site_settings"]}
    assert "title" in names
    assert "suppress_secured_categories_from_admin" not in names


@no_database
def test_keys_and_scopes(discourse):
    forum, paths = discourse.forum, ("/session/current.json", "/t/1.json", "/posts/1.json")
    forum.rename_user("kim", "Éric")
    assert discourse.get(paths[0], user="éric")["current_user"]["id"] == 4
    assert statuses(discourse, *paths, user=None) == [404, 200, 200]
    assert statuses(discourse, *paths, key="wrong") == statuses(discourse, *paths, user="") == [403] * 3
    assert statuses(discourse, *paths, key=forum.create_key(scopes=["topics:read"])) == [403, 200, 403]
    key = forum.create_key("sam", ["global:read"])
    assert [discourse.call("GET", paths[0], key=key, user=name).status for name in ("", "sam", "ada")] == [
        200,
        200,
        403,
    ]
    assert discourse.call("DELETE", "/posts/2", key=key, user="sam").status == 403
    forum.deactivate("sam")
    assert statuses(discourse, paths[0], key=key, user="sam") == [403]


@no_database
def test_rate_limits(discourse):
    discourse.forum.limit_rate(key=(2, 60), ip=(1, 10))
    assert statuses(discourse, *["/t/1.json"] * 3) == [200, 200, 429]
    assert 50 < discourse.call("GET", "/t/1.json").json()["extras"]["wait_seconds"] <= 60
    assert statuses(discourse, "/t/1.json", user=None) == [200]
    refused = discourse.call("GET", "/t/1.json", user=None)
    assert (refused.status, refused.headers["Content-Type"][:10]) == (429, "text/plain")
    assert 0 < int(refused.headers["Retry-After"]) <= 10
    discourse.forum.limit_rate(key=(2, 0.001))
    time.sleep(0.002)
    assert statuses(discourse, "/t/1.json") == [200]


@no_database
def test_posting(discourse):
    forum, topic = discourse.forum, {"title": "lower case, with a full stop.", "raw": TEXT, "category": 1}

    def post(fields, user="kim"):
        return discourse.call("POST", "/posts.json", fields, user=user)

    first = post(topic | {"external_id": "abc"}).json()
    assert post(topic | {"external_id": "abc"}).json() == first
    assert forum.get("topics", first["topic_id"])["title"] == "Lower case, with a full stop"
    assert discourse.call("GET", "/t/external_id/abc.json").headers["Location"].endswith(f"/{first['topic_id']}.json")
    refused = [topic, topic | {"title": "Short"}, topic | {"title": TITLE, "external_id": "abc"}, {"raw": TEXT}]
    assert [post(fields).status for fields in refused] == [422] * 4
    assert post({"topic_id": 1, "raw": f"Short <!-- {TEXT} -->"}).status == 422
    assert post(topic | {"title": TITLE, "category": 2}).status == 403
    assert [post({"topic_id": 1, "raw": f"{TEXT} {number}"}).status for number in range(3)] == [200, 200, 422]
    forum.reply(1, TEXT)
    assert post({"topic_id": 1, "raw": f"{TEXT} 2"}).status == 422
    forum.advance_clock(121)
    forum.set_settings(approve_unless_allowed_groups=[3])
    assert post({"topic_id": 1, "raw": f"{TEXT} 2"}).json()["action"] == "enqueued"
    assert forum.get("posts", forum.approve(*forum.queued_posts()))["user_id"] == 4


@no_database
def test_editing(discourse):
    forum = discourse.forum

    def put(path, fields, user="system"):
        return discourse.call("PUT", path, fields, user=user).status

    assert put("/posts/2", {"post": {"raw": TEXT, "original_text": "Stale"}}) == 409
    assert put("/t/-/1.json", {"category_id": 2, "original_tags": [{"id": 2}]}) == 409
    assert put("/t/-/1.json", {"category_id": 2, "title": "Short"}) == put("/t/-/1.json", {"category_id": 9}) == 422
    assert put("/t/1/status.json", {"status": "closed", "enabled": "true"}, "sam") == 403
    assert put("/t/-/1.json", {"topic": {"category_id": 2}}) == 200
    assert (forum.get("topics", 1)["category_id"], events(forum)) == (1, [])
    assert put("/t/-/1.json", {"category_id": 2}) == put("/posts/2", {"post": {"raw": TEXT}}) == 200
    assert [put("/t/1/status.json", {"status": "closed", "enabled": "true"}) for _ in range(2)] == [200, 200]
    assert discourse.call("DELETE", "/posts/2").status == 200
    topic = discourse.get("/t/1.json")
    assert (topic["category_id"], topic["closed"], topic["post_stream"]["stream"]) == (2, True, [1, 4])


@no_database
def test_solutions_and_assignments(discourse):
    target = {"target_id": 1, "target_type": "Topic"}
    answers = [discourse.call("PUT", "/assign/assign", target | {"username": name}) for name in ("kim", "mod", "mod")]
    assert [answer.status for answer in answers] == [400, 200, 400]
    assert "already assigned" in answers[2].json()["error"]
    assert [discourse.call("POST", "/solution/accept", {"id": pk}).status for pk in (1, 9, 2)] == [403, 404, 200]
    item, view = discourse.get("/latest.json?topic_ids=1")["topic_list"]["topics"][0], discourse.get("/t/1.json")
    assert (item["assigned_to_user"]["id"], item["has_accepted_answer"]) == (2, True)
    assert "id" not in view["assigned_to_user"]
    assert [post["accepted_answer"] for post in view["post_stream"]["posts"]] == [False, True, False]
    assert "assigned_to_user" not in discourse.get("/t/1.json", user="kim")
    assert discourse.call("PUT", "/assign/assign", target | {"group_name": "team"}).status == 200
    assert [topic["id"] for topic in discourse.get("/assign/assigned.json")["topics"]] == [1]
    assert discourse.call("PUT", "/assign/unassign", target).status == 200
    assert discourse.call("POST", "/solution/unaccept", {"id": 2}).status == 200
    assert not {"assigned_to_group", "accepted_answers"} & discourse.get("/t/1.json").keys()
    discourse.forum.use(plugins=())
    assert discourse.call("POST", "/solution/accept", {"id": 2}).status == 404


@no_database
def test_which_changes_send_webhooks():
    forum = small_forum()
    forum.set_settings(shared_drafts_category=2)
    draft = forum.create_draft(TITLE, TEXT, destination=1)
    assert events(forum) == ["topic_created", "post_created"]
    for (name, *arguments), expected in [
        (("publish_draft", draft), "topic_edited"),
        (("edit_post", 2, TEXT), "post_edited"),
        (("hide_post", 2), ""),
        (("like", 2, "sam"), "post_liked"),
        (("unlike", 2, "sam"), ""),
        (("accept", 2), "accepted_solution"),
        (("delete_post", 2), "post_destroyed unaccepted_solution"),
        (("recover_post", 2), "post_recovered"),
        (("withdraw_post", 2), "post_edited post_destroyed"),
        (("move_posts", [1, 2], 2), "post_created post_created"),
        (("purge_post", 2), "post_destroyed"),
        (("retitle", 1, TITLE), "topic_edited"),
        (("set_tags", 1, ["new"]), "tag_created topic_edited"),
        (("archive_topic", 1), "post_created topic_archived_status_updated"),
        (("assign", 1, "mod"), "post_created assigned"),
        (("convert_to_message", 1), "topic_edited post_created"),
        (("convert_to_topic", 1, 2), "topic_edited post_created"),
        (("delete_topic", 1), "post_destroyed topic_destroyed"),
        (("recover_topic", 1), "post_recovered topic_recovered"),
        (("purge_topic", draft), "post_destroyed topic_destroyed"),
        (("set_permissions", 1, {"everyone": READ}), "category_updated"),
        (("delete_category", 1), "category_destroyed"),
        (("create_tag_group", "Priorities", ["urgent"]), ""),
        (("delete_tag_group", 1), ""),
        (("rename_tag", "bug", "fault"), "tag_updated"),
        (("delete_tag", "fault"), "tag_destroyed"),
        (("remove_member", "team", "sam"), "user_removed_from_group"),
        (("delete_group", "team"), "group_destroyed"),
        (("set_moderator", "kim"), ""),
        (("unsuspend", "kim"), "user_unsuspended"),
        (("delete_user", "kim"), "user_destroyed"),
    ]:
        getattr(forum, name)(*arguments)
        assert events(forum) == expected.split(), name


@no_database
def test_webhooks_are_signed_and_hold_what_is_private():
    forum, received = small_forum(), []
    forum.create_user("lee", email="lee@example.invalid")
    forum.create_message(TITLE, "A secret", "lee", ["sam"])
    user, _, post = forum.take_webhooks()
    assert user.payload["email"] == "lee@example.invalid"
    assert (post.payload["raw"], post.payload["topic_archetype"]) == ("A secret", "private_message")

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.extend([self.headers, self.rfile.read(int(self.headers["Content-Length"]))])
            self.send_response_only(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver, ThreadPoolExecutor() as pool:
        pool.submit(receiver.handle_request)
        assert post.deliver(f"http://127.0.0.1:{receiver.server_port}/hook") == 202
    signature = hmac.new(WEBHOOK_SECRET.encode(), received[1], "sha256").hexdigest()
    assert received[0]["X-Discourse-Event-Signature"] == f"sha256={signature}"


@no_database
def test_faults_hooks_and_the_log(discourse):
    discourse.fail("GET /latest", 502, times=2, skip=1)
    assert statuses(discourse, *["/latest.json"] * 4) == [200, 502, 502, 200]
    for kind in ("short", "empty", "html", "cut", "hang"):
        discourse.fail("GET /latest", kind, seconds=0.01)
    assert (listed(discourse), listed(discourse)) == ([2], [])
    assert discourse.call("GET", "/latest.json").body.startswith(b"<!DOCTYPE")
    for error in (IncompleteRead, ConnectionError):
        with pytest.raises(error):
            listed(discourse)
    discourse.clear_requests()
    discourse.fail("POST /posts", "drop")
    with pytest.raises(ConnectionError):
        discourse.call("POST", "/posts.json", {"topic_id": 1, "raw": TEXT})
    discourse.before(r"GET /posts\.json", lambda: discourse.forum.delete_post(2), skip=1)
    assert (feed(discourse), feed(discourse)) == ([4, 3, 2, 1], [4, 3, 1])
    assert [(each.method, each.status) for each in discourse.requests] == [("POST", None), ("GET", 200), ("GET", 200)]


@no_database
def test_a_crash_fails_the_test():
    server = Server(small_forum())
    server.before("", lambda: server.forum.reply(99, TEXT))
    with pytest.raises(AssertionError, match="crashed on GET /site"), server:
        server.call("GET", "/site.json")


@no_database
def test_keep_alive_and_a_restart(discourse):
    connection = HTTPConnection("127.0.0.1", discourse.port)
    for path, start in (("/latest.json", b"{"), ("/latest", b"<!DOCTYPE")):
        connection.request("GET", path)
        assert connection.getresponse().read().startswith(start)
        assert connection.sock is not None
    discourse.stop()
    assert connection.sock.recv(1) == b""
    connection.close()
    with pytest.raises(ConnectionRefusedError):
        listed(discourse)
    discourse.start()
    assert listed(discourse) == [2, 1]


@no_database
def test_a_process_in_a_sub_folder_follows_its_state_file(tmp_path):
    with ServerProcess(small_forum(tmp_path / "state"), prefix="/forum") as server:
        server.forum.reply(1, TEXT)
        server.fail("GET /latest", "ip_rate_limit")
        assert statuses(server, "/latest.json") == [429]
        assert listed(server) == [1, 2]
        assert server.call("GET", "/c/1.json").headers["Location"].endswith(f":{server.port}/forum/c/general/1.json")
        assert len(server.requests) == 3


def test_data_explorer(discourse, spare_database_url):
    """On the PostgreSQL pass, the SQL runs on PostgreSQL."""
    forum = discourse.forum
    forum.run_explorer_on(spare_database_url)
    sql = """-- [params]
        -- bigint :after = 0
        SELECT id, "hidden", created_at, post_number::text AS number, ':after' AS word FROM public.posts
        WHERE id > :after ORDER BY id"""
    result = explore(discourse, sql, after="2").json()
    assert result["columns"] == ["id", "hidden", "created_at", "number", "word"]
    assert json.dumps(result["rows"]) == json.dumps(
        [[3, False, discourse.get("/posts/3")["created_at"], "1", ":after"]]
    )
    assert explore(discourse, sql, limit=10_001).status == 400
    forum.use(OLD, explorer_max_rows=2)
    assert explore(discourse, sql, limit=10_001).json()["result_count"] == 2
    columns = """
        SELECT table_name FROM information_schema.columns
        WHERE table_schema = 'public' AND column_name = 'answer_post_id'"""
    assert explore(discourse, columns).json()["rows"] == [["discourse_solved_solved_topics"]]
    for wrong in ("SELECT 1;", 'SELECT "absent" FROM posts', "SELECT id FROM discourse_solved_topic_answers"):
        assert explore(discourse, wrong).status == 422
    assert explore(discourse, sql, after="x").status == 422


@no_database
def test_data_explorers_routes(discourse):
    new = "/admin/plugins/discourse-data-explorer/queries"
    query = discourse.call("POST", new, {"query": {"name": "Mine", "sql": "SELECT 2"}}).json()["query"]
    assert discourse.call("GET", f"{QUERIES}.json").headers["Location"] == discourse.url + new
    assert [each["id"] for each in discourse.get(f"{new}.json?filter=mine")["queries"]] == [query["id"]]
    assert discourse.get(f"/data-explorer/queries/{query['id']}/run")["rows"] == [[2]]
    assert statuses(discourse, new, user="mod") == [403]
    discourse.forum.use(OLD)
    assert statuses(discourse, new, QUERIES) == [404, 200]
    discourse.forum.set_settings(data_explorer_enabled=False)
    assert statuses(discourse, QUERIES) == [404]


@no_database
def test_the_login_provider(discourse):
    def sign(text):
        return hmac.new(b"secret", text.encode(), "sha256").hexdigest()

    payload = base64.b64encode(b"nonce=n&return_sso_url=http%3A%2F%2F127.0.0.1%2Fback").decode()
    path = "/session/sso_provider?" + urlencode({"sso": payload, "sig": sign(payload)})
    assert statuses(discourse, path, user=None) == [404]
    discourse.forum.enable_login_provider("secret")
    assert statuses(discourse, path + "0", user=None) == [422]
    assert discourse.call("GET", path, user=None).headers["Location"] == f"{discourse.url}/login"
    discourse.forum.log_in("sam")
    answer = dict(parse_qsl(urlsplit(discourse.call("GET", path, user=None).headers["Location"]).query))
    fields = dict(parse_qsl(base64.b64decode(answer["sso"]).decode()))
    assert (answer["sig"], fields["nonce"], fields["external_id"]) == (sign(answer["sso"]), "n", "3")
