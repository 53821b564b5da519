"""A tag's name reaches only those who see a topic that carries it."""

import threading

import pytest

from postsfilter import InvalidInput, posting
from postsfilter.models import Tag, TagSynonym, Topic, TopicTag
from postsfilter.query.completion import complete
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter_reports.research.questions import suggest_query
from postsfilter_workflows.api.choices import search_choices
from tests.helpers import actor, api_client, ids, run
from tests.reports.mock_model import completion, mock_model
from tests.sources.discourse_forum import OPEN, STAFF, TEAM, import_discourse
from tests.workflows.helpers import listing, run_chain

pytestmark = pytest.mark.django_db

NAMES = ["bug", "layoffs", "roadmap", "merger", "lawsuit", "fresh", "howto", "cuts"]
BUG, LAYOFFS, ROADMAP, MERGER, LAWSUIT, FRESH, HOWTO, CUTS = range(1, 9)


@pytest.fixture(autouse=True)
def _forum(db, tmp_path, settings):
    settings.POSTSFILTER_PUBLIC = True
    import_discourse(
        tmp_path,
        tags=(
            "id, name, target_tag_id",
            *((tag, name, LAYOFFS if tag == CUTS else None) for tag, name in enumerate(NAMES, start=1)),
        ),
        topic_tags=("topic_id, tag_id", (OPEN, BUG), (STAFF, BUG), (STAFF, LAYOFFS), (TEAM, ROADMAP)),
        category_tags=("category_id, tag_id", (STAFF, MERGER), (STAFF, HOWTO), (OPEN, HOWTO)),
        tag_group_memberships=("tag_id, tag_group_id", (LAWSUIT, 7)),
        category_tag_groups=("category_id, tag_group_id", (STAFF, 7)),
    )


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("anonymous", ["bug"]),
        ("sam", ["bug", "roadmap"]),
        ("mod", ["bug", "layoffs"]),
        ("ada", sorted(set(NAMES) - {"cuts"})),
    ],
)
def test_what_is_offered(name, offered):
    assert api_client(name).get("/api/filters/tag/values/").json() == offered
    assert [option.label for option in complete("tag:", 4, actor(name)).options] == offered
    assert [choice["value"] for choice in search_choices("tag", "", actor(name))] == offered
    suggestions = [run(f"tag:{tag}x", name).warnings[0].suggestion for tag in NAMES]
    assert sorted(filter(None, suggestions)) == [f"tag:{tag}" for tag in offered]


@pytest.mark.parametrize("fields", [{"listed": False}, {"kind": "draft"}, {"kind": "message"}, {"deleted": True}])
def test_every_kind_of_hidden_topic_keeps_its_tags(fields):
    PostFactory(topic=TopicFactory(tags=["secret"], **fields))
    assert not actor("sam").tags().filter(name="secret")


def test_a_private_name_is_like_a_missing_one():
    def observed(name):
        with pytest.raises(InvalidInput) as adding:
            posting.tag_topic(actor("sam"), OPEN, add=[name])
        with pytest.raises(InvalidInput) as removing:
            posting.tag_topic(actor("sam"), OPEN, remove=[name])
        queries = [f"tag:{name}", f"-tag:{name}", f"tag:bug+{name}"]
        return str(adding.value), str(removing.value), [(run(q, "sam").warnings, ids(q, "sam")) for q in queries]

    private = ["layoffs", "cuts", "merger", "lawsuit"]
    before = list(map(observed, private))
    TagSynonym.objects.all().delete()
    Tag.objects.filter(name__in=private).delete()
    assert list(map(observed, private)) == before


def test_a_member_may_be_the_first_to_use_a_public_tag():
    assert posting.tag_topic(actor("sam"), OPEN, add=["fresh", "howto"]) == ["bug", "fresh", "howto"]
    assert ids("tag:fresh") == [OPEN]
    assert posting.tag_topic(actor("sam"), OPEN, remove=["fresh"]) == ["bug", "howto"]
    assert posting.tag_topic(actor("mod"), STAFF, add=["merger", "cuts"]) == ["bug", "layoffs", "merger"]


def test_a_tag_stays_usable_when_its_public_topics_are_deleted():
    TopicFactory(tags=["spam"], deleted=True)
    Topic.objects.filter(pk=STAFF).update(deleted=True)
    assert posting.tag_topic(actor("sam"), OPEN, add=["spam"]) == ["bug", "spam"]
    with pytest.raises(InvalidInput, match="No tag is called"):
        posting.tag_topic(actor("sam"), OPEN, add=["layoffs"])


def test_a_tag_follows_its_topic_into_the_open():
    Topic.objects.filter(pk=STAFF).update(category=OPEN)
    assert (ids("tag:cuts"), run("tag:cuts").warnings) == ([STAFF], [])


def test_a_model_is_told_only_of_public_tags(monkeypatch):
    with mock_model(lambda _: completion("tag:bug")) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        suggest_query("What is broken?", threading.Event())
    assert [name for name in NAMES if name in model.requests[0].prompt] == ["bug"]


def test_a_workflow_may_exclude_a_tag_that_none_of_its_topics_has():
    excluding = listing(actor_username="anonymous", exclude_tags=["layoffs", "fresh"])
    assert [item["post"]["id"] for item in run_chain(excluding).last] == [OPEN]
    TopicTag.objects.create(topic_id=OPEN, tag_id=LAYOFFS)
    Tag.objects.filter(pk=LAYOFFS).update(readers=[3])
    assert "would exclude nothing" in run_chain(excluding).error
