from urllib.parse import parse_qs, urlsplit

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import Permission, User
from django.test import Client

from postsfilter import Guardian, serialize_posts
from postsfilter.auth.tokens import create_token
from postsfilter.models import Forum, Member, Post, SavedFilter
from postsfilter.saved_filters import create_saved_filter
from postsfilter.testing.factories import CategoryFactory, GroupFactory, MemberFactory, PostFactory, TopicFactory
from tests.helpers import actor, browser_client, run

pytestmark = pytest.mark.usefixtures("forum")


def soup(response, status=200):
    assert response.status_code == status
    return BeautifulSoup(response.content, "html.parser")


@pytest.fixture
def root(client):
    client.force_login(User.objects.create(username="root", is_superuser=True, is_staff=True))
    return client


@pytest.mark.parametrize("route", ["/", "/t/x/1/1", "/saved/", "/settings/", "/api/docs/", "/admin/"])
def test_without_a_login_a_page_leads_to_the_login(route):
    page = soup(Client().get(route, follow=True))
    assert page.h1.text == "Log in"
    assert "Conformance" not in page.text


def test_every_post_url_opens_at_its_post():
    topic = TopicFactory(title="2026", slug="%E5%8C%97/京")
    for number in (1, 50, 51, 170):
        PostFactory(topic=topic, number=number)
    client = browser_client("mod")
    for post in serialize_posts(run("", "mod").search(), actor("mod")):
        assert soup(client.get(post["post_url"])).find(id=f"post-{post['post_number']}"), post["post_url"]
    middle = soup(client.get(f"/t/old-slug/{topic.pk}/51"))
    assert [middle.find(rel=way)["href"].rpartition("/")[2] for way in ("prev", "next")] == ["50", "170"]


@pytest.mark.parametrize(
    ("typed", "changes", "result"),
    [
        ("tag:bug OR likes:1", {"status": "open"}, "(tag:bug OR likes:1) status:open"),
        ("tags:bug likes:1", {"tag": "a) OR (b"}, 'likes:1 tag:"a) OR (b"'),
        ("tag:bug -tag:x order:likes", {"tag": "", "order": ""}, "-tag:x"),
        ("TAG: bug", {}, "TAG: bug"),
    ],
)
def test_controls_change_the_querys_tree(typed, changes, result):
    client = browser_client("sam")
    shown = {field["name"][4:]: field["value"] for field in soup(client.get("/", {"q": typed})).select("[name^=was_]")}
    form = {f"was_{key}": value for key, value in shown.items()}
    form |= {f"set_{key}": value for key, value in (shown | changes).items()}
    assert parse_qs(urlsplit(client.get("/", {"q": typed, **form}).url).query) == {"q": [result]}


def test_neither_a_parameter_nor_a_control_is_dropped_silently():
    client = browser_client("sam")
    assert "no parameter “tag”" in soup(client.get("/?tag=bug"), 400).text
    page = soup(client.get("/", {"q": "(", "was_order": "", "set_status": "closed"}), 400)
    assert page.select_one("#set-status [selected]")["value"] == "closed"


def test_view_as_holds_in_every_link():
    page = soup(browser_client("ada").get("/?as=kim"))
    assert page.find(id="count").text == f"{run('', 'kim').count()} posts"
    links = [link["href"] for link in page.select(".results a, .facets a")]
    assert len(links) > 30
    assert all(link.endswith("as=kim") for link in links)


def test_with_no_posts_it_says_how_to_import(root):
    assert "last imported" in soup(root.get("/")).footer.text
    Post.objects.all().delete()
    Forum.objects.update(imported_at=None)
    assert "postsfilter import_forum" in soup(root.get("/")).text


def test_a_refused_save_keeps_what_was_typed():
    client = browser_client("sam")
    page = soup(client.post("/saved/", {"name": "mine", "query": "tag:bug oops"}), 400)
    assert (page.find("input", {"name": "name"})["value"], page.textarea.text.strip()) == ("mine", "tag:bug oops")
    client.post("/saved/", {"name": "mine", "query": "tag:bug"})
    saved = SavedFilter.objects.get()
    client.post(f"/saved/{saved.pk}/", {"name": "ours", "query": "", "shared": "on"})
    assert SavedFilter.objects.values_list("name", "shared").get() == ("ours", True)
    client.post(f"/saved/{saved.pk}/", {"delete": ""})
    assert not SavedFilter.objects.exists()


def test_a_token_from_the_settings_page_works_until_revoked():
    client = browser_client("sam")
    key = soup(client.post("/settings/", {"label": "script"}, follow=True)).find(id="new-key").text
    program = Client(headers={"Authorization": f"Token {key}"})
    assert program.get("/api/posts/count/").json() == {"count": run("", "sam").count()}
    page = soup(client.get("/settings/"))
    assert key not in page.text
    client.post(page.select_one(".rows form")["action"])
    assert program.get("/api/posts/count/").status_code == 401


@pytest.mark.parametrize("route", ["/login/", "/admin/login/"])
def test_failed_logins_are_limited(route):
    User.objects.create_user("jo", password="right")

    def attempt(password, address):
        return Client(REMOTE_ADDR=address).post(route, {"username": "jo", "password": password})

    assert {attempt("right", "192.0.2.1").status_code for _ in range(12)} == {302}
    assert [attempt("wrong", f"192.0.2.{number}").status_code for number in range(11)] == [200] * 10 + [429]
    assert int(attempt("right", "192.0.2.99")["Retry-After"]) > 0


def test_the_admin_links_a_login_to_a_member(root):
    login = User.objects.create(username="jo", is_staff=True)
    create_saved_filter(Guardian(login), "mine", "")
    root.post("/admin/postsfilter/member/3/change/", {"user": login.pk, "admin": "on"})
    assert (Guardian(login).member.username, Guardian(login).is_admin) == ("sam", False)
    assert Guardian(login).saved_filters().get().owner.username == "sam"
    login.user_permissions.set(Permission.objects.all())
    root.force_login(login)
    assert root.get("/admin/postsfilter/group/").status_code == 403


def test_the_admin_refuses_a_membership_that_an_import_would_undo(root):
    def add(member):
        form = {
            "membership_set-TOTAL_FORMS": 1,
            "membership_set-INITIAL_FORMS": 0,
            "membership_set-0-member": member.pk,
        }
        return root.post("/admin/postsfilter/group/3/change/", form)

    assert "next import would undo" in soup(add(Member.objects.get(username="kim"))).text
    assert add(MemberFactory(username="local")).status_code == 302
    assert run("category:vip", "local").count()


def test_html_stays_text_on_every_page(root):
    evil = """</textarea></title>"'><script>evil()</script><img src=x onerror=evil()>"""
    member, category = MemberFactory(username=evil), CategoryFactory(name=evil)
    group = GroupFactory(name=evil, members=[member])
    post = PostFactory(
        raw=f"`{evil}` {evil}", topic=TopicFactory(title=evil, tags=[evil], category=category, slug=evil), author=member
    )
    Forum.objects.update(name=evil)
    create_saved_filter(Guardian(member), evil, "", shared=True)
    create_token(Guardian(member), evil)
    pages = [("/", {"q": query}) for query in ("", "keywords:evil", evil, f"tag:'{evil}")]
    pages += [("/", {"as": evil}), ("/", {"as": f"x{evil}"}), ("/login/", {"next": evil})]
    pages += [(route, {}) for route in (post.url, "/saved/", "/settings/", "/api/docs/", "/nosuch", "/password/")]
    pages += [(f"/admin/postsfilter/{route}", {}) for route in ("member/", f"group/{group.pk}/change/")]
    for route, parameters in pages:
        response = root.get(route, parameters)
        page = BeautifulSoup(response.content, "html.parser")
        assert all(script.get("src") and not script.text.strip() for script in page("script")), route
        assert not [name for tag in page.find_all() for name in tag.attrs if name.startswith("on")], route
        assert "script-src 'self';" in response["Content-Security-Policy"]
        assert "unsafe" not in response["Content-Security-Policy"]
    assert soup(root.get(post.url)).h1.text == evil


def test_a_typo_in_view_as_keeps_the_form_and_shows_no_posts():
    page = soup(browser_client("ada").get("/", {"q": "tag:bug", "as": "kimm"}), 400)
    assert (page.textarea.text.strip(), page.find(id="view-as")["value"]) == ("tag:bug", "kimm")
    assert "No member is called “kimm”" in page.find(id="view-as-error").text
    assert not page.select(".posts, .facets, [name=actor]")


def test_plain_words_side_by_side_are_one_mistake():
    page = soup(browser_client("sam").get("/", {"q": 'topic_has:(dark  -mode "a b" OR crash) categroy:x'}), 400)
    assert [each.text.partition("Did you mean ")[2] for each in page.select("#feedback .error")] == [
        'keywords:dark -keywords:mode keywords:"a b"?',
        "keywords:crash?",
        "category:?",
    ]
