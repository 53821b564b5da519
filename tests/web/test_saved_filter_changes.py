"""A change to a saved filter overwrites nothing unseen, and breaks nothing unannounced."""

import pytest

from postsfilter.errors import Conflict, NotAllowed
from postsfilter.models import Member, SavedFilter
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from postsfilter_workflows.definitions.builder import node, workflow
from postsfilter_workflows.models import Version, Workflow
from tests.helpers import actor, api_client, browser_client, run
from tests.web.forms import press, soup, texts

pytestmark = pytest.mark.usefixtures("forum")


def save(name, query="tag:bug", owner="sam", shared=True):
    return create_saved_filter(actor(owner), name, query, shared=shared)


def form_of(page, saved):
    return page.find("form", action=f"/saved/{saved.pk}/")


def stored(saved):
    return SavedFilter.objects.values_list("name", "query", "shared").get(pk=saved.pk)


def test_renaming_in_an_older_tab_does_not_share_again():
    saved, client = save("triage"), browser_client("sam")
    older = form_of(soup(client.get("/saved/")), saved)
    change_saved_filter(actor("sam"), saved.pk, query="tag:urgent", shared=False)
    refused = form_of(soup(press(client, older, "Save changes", name="inbox"), 409), saved)
    assert stored(saved) == ("triage", "tag:urgent", False)
    assert "has changed" in texts(refused, ".error")[0]
    assert press(client, refused, "Save changes").status_code == 302
    assert stored(saved) == ("inbox", "tag:urgent", False)


def test_deleting_in_an_older_tab_is_refused():
    saved, client = save("triage"), browser_client("sam")
    older = form_of(soup(client.get("/saved/")), saved)
    change_saved_filter(actor("sam"), saved.pk, query="tag:urgent")
    refused = form_of(soup(press(client, older, "Delete"), 409), saved)
    assert press(client, refused, "Delete").status_code == 302
    assert not SavedFilter.objects.exists()


def test_a_change_to_a_deleted_filter_can_be_saved_as_a_private_new_one():
    saved, client = save("triage"), browser_client("sam")
    older = form_of(soup(client.get("/saved/")), saved)
    delete_saved_filter(actor("sam"), saved.pk)
    page = soup(press(client, older, "Save changes", query="tag:urgent"), 404)
    press(client, page.find("form", action="/saved/"), "Save filter")
    assert stored(SavedFilter.objects.get()) == ("triage", "tag:urgent", False)


def test_a_suspended_member_changes_none():
    saved = save("triage", shared=False)
    Member.objects.filter(username="sam").update(active=False)
    with pytest.raises(NotAllowed):
        change_saved_filter(actor("sam"), saved.pk, shared=True)
    with pytest.raises(NotAllowed):
        delete_saved_filter(actor("sam"), saved.pk)


def test_programs_may_give_a_revision():
    saved, client = save("triage"), api_client("sam")
    route = f"/api/saved-filters/{saved.pk}/"
    seen = client.get(route).json()["revision"]
    now = client.patch(route, {"shared": False, "revision": seen}, "application/json").json()["revision"]
    assert client.patch(route, {"shared": True, "revision": seen}, "application/json").status_code == 409
    assert client.delete(f"{route}?revision={seen}").status_code == 409
    assert client.delete(f"{route}?revison={seen}").status_code == 400
    with pytest.raises(Conflict):
        change_saved_filter(actor("sam"), saved.pk, shared=True, revision=seen)
    assert stored(saved) == ("triage", "tag:bug", False)
    assert client.delete(f"{route}?revision={now}").status_code == 204


@pytest.mark.parametrize(
    ("button", "changes", "again", "own_breaks"),
    [
        ("Save changes", {"name": "other"}, "Save anyway", True),
        ("Save changes", {"shared": None}, "Save anyway", False),
        ("Delete", {}, "Delete anyway", True),
    ],
    ids=["rename", "unshare", "delete"],
)
def test_the_page_asks_before_it_breaks_other_filters(button, changes, again, own_breaks):
    base, client = save("base"), browser_client("sam")
    save("middle", "-saved:BASE", "kim")
    save("top", "tag:bug OR exclude_saved:middle", "lee")
    save("mine", "saved:base", shared=False)
    save("takeover plan", "saved:base keywords:merger", "kim", shared=False)
    page = soup(press(client, form_of(soup(client.get("/saved/")), base), button, **changes), 409)
    assert texts(page, ".warning li") == [
        "other people's private filters",
        "the saved filter “middle”",
        *(["the saved filter “mine”"] if own_breaks else []),
        "the saved filter “top”",
    ]
    assert "takeover" not in str(page)
    assert "merger" not in str(page)
    assert not run("saved:top").errors
    assert press(client, form_of(page, base), again).status_code == 302
    assert run("saved:top").errors


def test_it_asks_again_when_more_would_break():
    base, client = save("base"), browser_client("sam")
    save("first", "saved:base")
    asked = soup(press(client, form_of(soup(client.get("/saved/")), base), "Delete"), 409)
    save("second", "saved:base")
    assert len(texts(soup(press(client, form_of(asked, base), "Delete anyway"), 409), ".warning li")) == 2


def test_it_does_not_ask_where_nothing_breaks():
    base, client = save("base"), browser_client("sam")
    user = save("user", "saved:base")
    for changes in ({"name": "BASE"}, {"query": "tag:urgent"}):
        assert press(client, form_of(soup(client.get("/saved/")), base), "Save changes", **changes).status_code == 302
    save("base", "likes:1", "kim", shared=False)
    save("shadowed", "saved:base", "kim", shared=False)
    for saved in (user, base):
        assert press(client, form_of(soup(client.get("/saved/")), saved), "Delete").status_code == 302


def test_it_asks_where_a_name_would_come_to_mean_another_filter():
    save("noise", "likes:0", "kim")
    own, client = save("noise", shared=False), browser_client("sam")
    save("clean", "-saved:noise", shared=False)
    page = soup(press(client, form_of(soup(client.get("/saved/")), own), "Save changes", name="old noise"), 409)
    assert texts(page, ".warning li") == ["the saved filter “clean”"]


def store_workflow(name, node_type, **parameters):
    draft = workflow(name, node("Start", "trigger:manual"), node("Read", node_type, parameters)).as_json()
    return Workflow.objects.create(name=name, draft=draft)


def test_workflows_and_reports_are_named_to_admins_only():
    base = save("base")
    store_workflow("Slots", "action:post", operation="list", query="saved:base tag:{{ json.tag }}")
    store_workflow("Controls", "action:post", operation="list", filters={"exclude_saved": "base"})
    store_workflow("Monthly", "action:report", query="saved:base")
    store_workflow("Unrelated", "action:post", operation="list", query="keywords:saved:base")
    store_workflow("Unfinished", "action:post", query="saved:base {{")
    live = store_workflow("Live", "action:post", operation="list", query="saved:base")
    live.published = Version.objects.create(workflow=live, number=1, definition=live.draft)
    live.draft = workflow("Live", node("Start", "trigger:manual")).as_json()
    live.save()

    def warned(name):
        client = browser_client(name)
        return texts(soup(press(client, form_of(soup(client.get("/saved/")), base), "Delete"), 409), ".warning li")

    assert warned("ada") == [f"the workflow “{name}”" for name in ("Controls", "Live", "Monthly", "Slots")]
    assert warned("sam") == ["workflows or reports, which admins manage"]


def test_the_api_protects_dependents_only_when_asked():
    route, client = f"/api/saved-filters/{save('base').pk}/", api_client("sam")
    save("user", "saved:base", "kim")
    refused = client.patch(route, {"name": "other", "protect_dependents": True}, "application/json")
    assert (refused.status_code, "“user”" in refused.json()["errors"][0]["message"]) == (409, True)
    assert client.delete(f"{route}?protect_dependents=true").status_code == 409
    assert not run("saved:user").errors
    assert client.patch(route, {"name": "other"}, "application/json").status_code == 200
    assert client.delete(route).status_code == 204
