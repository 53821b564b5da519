"""What the editor offers and what runs have posted, when a category is excluded or becomes private."""

import json

import pytest

from postsfilter.models import Category
from postsfilter_workflows.models import Run
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.services.exposure import find_exposures
from tests.helpers import ACTORS, actor, browser_client, ids, run
from tests.workflows.admin_requests import call_as_ada
from tests.workflows.helpers import chain, drive, listing, new_topic, succeeding

pytestmark = pytest.mark.usefixtures("forum")


def test_previews_pickers_and_samples_leave_out_excluded_categories(settings):
    node = listing(query="category:dev", post_type="all")
    topic_id = run("category:dev").search()[0].topic_id
    route = f"workflows/{call_as_ada('post', 'workflows/', {'definition': chain(node)})[1]['id']}/"
    run_id = call_as_ada("post", f"{route}runs/", {"draft": True, "dry_run": True})[1]["id"]
    drive(Run.objects.get())

    def offered():
        preview = call_as_ada("post", "workflows/preview/", {"node": node})[1]["list"]
        topics = call_as_ada("get", f"workflows/choices/?kind=topic&text={topic_id}")[1]["results"]
        return {
            "matches": bool(preview["matches"] or preview["posts"]),
            "categories": "Development" in json.dumps(call_as_ada("get", "workflows/choices/?kind=category")[1]),
            "topics": str(topic_id) in [each["value"] for each in topics],
            "samples": "post" in call_as_ada("get", f"{route}samples/")[1].get("Posts", {}),
            "items": call_as_ada("get", f"runs/{run_id}/items/?node=Posts")[0] == 200,
            "run's page": b"Development" in browser_client("ada").get(f"/workflows/runs/{run_id}/").content,
            "templates": b"Development" in browser_client("ada").get("/workflows/").content,
        }

    before = offered()
    settings.POSTSFILTER_EXCLUDED_CATEGORIES = "dev"
    assert (before, offered()) == (dict.fromkeys(before, True), dict.fromkeys(before, False))


def test_only_a_post_that_would_now_fail_the_audience_check_is_listed():
    reading = listing(actor_username="anonymous", categories=["dev"], max_results=2)
    (made, *_) = succeeding(reading, new_topic())
    succeeding(reading, new_topic(category="staff"))
    succeeding(reading, new_topic(allow_wider_audience=True))
    assert list(find_exposures(actor("ada"))) == []
    Category.objects.filter(pk=4).update(readers=[1])
    found = list(find_exposures(actor("ada")))
    assert [(each.post.topic.category_id, each.what) for each in found] == [(None, "the category “Development”")] * 2
    browser_client("ada").post(f"/workflows/runs/{found[0].run.pk}/", {"delete_post": made["post"]["id"]})
    assert (len(list(find_exposures(actor("ada")))), ids(f"post:{made['post']['id']}")) == (1, [])


@pytest.mark.parametrize("name", [*ACTORS, "logged_in", "system"])
def test_no_post_is_beyond_an_actors_reach(name):
    assert audience.sources_of_posts(actor(name).posts()) <= audience.readable_sources(actor(name))
