"""The research pages, as a browser without script uses them."""

import re

from postsfilter import posting
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_workflows.models import Run
from tests.helpers import actor, browser_client
from tests.reports.mock_model import completion
from tests.reports.web.forms import problems, value_of
from tests.workflows.helpers import drive


def test_a_suggestion_keeps_the_other_fields(model):
    model(lambda request: completion("tag:bug"))
    typed = {"question": "Bugs?", "goals": "My own goals", "actor_username": "sam", "max_posts": "5"}
    page = browser_client("ada").post("/research/", typed | {"translate": ""})
    assert (value_of(page, "actor_username"), value_of(page, "max_posts")) == ("sam", "5")
    assert re.findall(r"(.*)</textarea>", page.text) == ["tag:bug", "My own goals"]


def test_earlier_research_is_paged_and_refusals_use_labels(model):
    client = browser_client("ada")
    for number in range(12):
        address = client.post("/research/", {"goals": f"Goal {number}", "estimate": ""}).url
    assert "?page=2" in client.get("/research/").text
    assert re.findall(r"Goal (\d+)", client.get("/research/?page=2").text) == ["1", "0"]
    drive(Run.objects.latest("id"))
    assert "No model is set" in problems(client.post(address, {"research": ""}))[0]
    model()
    assert problems(client.post("/research/", {"goals": "Why", "max_posts": "three"})) == [
        "Most posts: Enter a whole number."
    ]
    assert client.get("/research/?from=x").status_code == 404


def test_research_that_a_deleted_post_stopped_starts_anew(model, settings):
    settings.POSTSFILTER_LLM_CONCURRENCY = 1
    post = PostFactory(raw="A quokka", topic=TopicFactory(title="Animals"))

    def answer(request):
        posting.delete_post(actor("system"), post.pk)
        return completion("finding " * 70)

    server, client = model(answer, context_tokens=1_200), browser_client("ada")
    address = client.post("/research/", {"goals": "Why"}).url
    assert drive(Run.objects.get()).status == "error"
    assert "Start again" in client.get(address).text
    again = client.post(address, {"restart": ""}).url
    assert f'href="{again}"' in client.get(address).text
    assert len(server.requests) == 1
