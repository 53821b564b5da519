import random

import pytest
from django.core.checks import run_checks
from django.db.models import Q

from postsfilter import PostsFilter, posting, serialize_posts
from postsfilter.db import counters
from postsfilter.mirror import apply
from postsfilter.models import Event, Group, Member, Post, Topic
from postsfilter.query import describe_query
from postsfilter.query.planner import thresholds
from postsfilter.sources.export import export_forum
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import GroupFactory, MemberFactory, PostFactory, TopicFactory
from tests import naive_model as naive
from tests.helpers import ACTORS, actor, api_client, ids, imported_for_module, read_jsonl, run, write_jsonl
from tests.query.strategies import EVERYDAY_VALUES, VALUES
from tests.workflows.helpers import listing, succeeding

RECORDS, TABLES = naive.enriched()

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("enriched_forum")]


@pytest.fixture(scope="module")
def enriched_forum(django_db_setup, django_db_blocker, tmp_path_factory):
    with imported_for_module(write_jsonl(tmp_path_factory.mktemp("forum") / "forum.jsonl", RECORDS), django_db_blocker):
        yield


def random_query(rng, depth):
    """Return an expression for the naive model, and its text."""
    if rng.random() < 0.2:
        expression, text = random_query(rng, depth)
        return ("not", expression), f"NOT {text}"
    if depth == 0 or rng.random() < 0.3:
        key, values = rng.choice(list((EVERYDAY_VALUES if rng.random() < 0.8 else VALUES).items()))
        values = rng.choices(values, k=rng.choice((1, 1, 2)))
        return ("term", key, values), f"{key}:{','.join(values)}"
    word = rng.choice(["and", "or"])
    expressions, texts = zip(*(random_query(rng, depth - 1) for _ in range(2)), strict=True)
    return (word, expressions), f"({f' {word} '.join(texts)})"


@pytest.mark.parametrize("key", EVERYDAY_VALUES)
def test_each_value_agrees_with_the_naive_model(key):
    model = naive.Model("mod", TABLES)
    expected = {value: model.latest(("term", key, [value])) for value in EVERYDAY_VALUES[key]}
    assert {value: ids(f"{key}:{value}", "mod") for value in expected} == expected
    assert sum(0 < len(found) < len(model.visible) for found in expected.values()) >= 2


@pytest.mark.parametrize("rounds", [60, pytest.param(1_000, marks=pytest.mark.full)])
def test_searches_pages_and_counts_agree_with_the_naive_model(rounds, monkeypatch):
    rng, rules = random.Random(rounds), set()
    monkeypatch.setattr(thresholds, "WINDOW_PER_POST", 0)
    for _ in range(rounds):
        for name in ("FIRST_WINDOW", "VERY_FEW_POSTS", "FEW_POSTS", "MANY_POSTS", "MAX_COUNTED_POSTS"):
            monkeypatch.setattr(thresholds, name, rng.choice((1, 30, 1000)))
        (expression, text), name = random_query(rng, 2), rng.choice(ACTORS)
        expected, found = naive.Model(name, TABLES).latest(expression), run(text, name)
        assert ids(text, name) == expected, (text, name)
        assert [post.pk for post in found.page(25).posts] == expected[:25], (text, name)
        rules.update(step.rule for step in found.plan)
        assert found.count() == len(expected), (text, name)
    assert rules >= {"window", "lead", "topics", "mentions"}


@pytest.mark.parametrize(
    "query", ["has:image", "links_to:github.com", "mentions:sam", "exact:.NET", 'exact:"max results"', "automated:yes"]
)
def test_an_index_lists_the_candidates(query, monkeypatch):
    monkeypatch.setattr(thresholds, "FIRST_WINDOW", 0)
    monkeypatch.setattr(thresholds, "WINDOW_PER_POST", 0)
    found = run(query)
    assert found.page().posts
    assert found.plan[-1].rule == "lead"


def test_a_whisper_or_a_hidden_post_adds_to_no_count():
    first = PostFactory(author=MemberFactory(), like_count=2)
    for flag in ("whisper", "hidden", "deleted"):
        PostFactory(topic=first.topic, author=MemberFactory(), like_count=2**63 - 1, **{flag: True})
    assert ids(f"topic:{first.topic_id} participants:1 topic_likes:2") == [first.pk]
    for _ in range(2):
        PostFactory(topic=first.topic, like_count=2**63 - 1)
    assert len(ids(f"topic:{first.topic_id} topic_likes:>1000000")) == 3


@pytest.mark.parametrize("flag", ["hidden", "deleted"])
def test_a_title_is_found_without_its_first_post_whose_text_is_not(flag, monkeypatch):
    monkeypatch.setattr(thresholds, "VERY_FEW_POSTS", 0)
    first = PostFactory(topic=TopicFactory(title="Migrating quokkas"), raw="numbat", **{flag: True})
    reply = PostFactory(topic=first.topic)
    for query in ("title:quokka", 'title:"migrate quokka"', "title:migrati*"):
        assert ids(query) == [post.pk for post in run(query).page().posts] == [reply.pk]
    assert ids('title:numbat OR title:"quokka migrating" OR keywords:quokka OR exact:quokkas') == []


@pytest.mark.parametrize("few_posts", [0, thresholds.VERY_FEW_POSTS])
@pytest.mark.parametrize("has_counters", [True, False])
def test_a_title_is_found_in_a_topic_that_never_had_a_first_post(few_posts, has_counters, monkeypatch):
    monkeypatch.setattr(thresholds, "VERY_FEW_POSTS", few_posts)
    reply = PostFactory(topic=TopicFactory(title="Migrating quokkas"), number=2, raw="numbat")
    other = PostFactory(topic=TopicFactory(title="Wombats"), number=2, raw="numbat")
    if has_counters:
        counters.refresh([reply.topic_id, other.topic_id])
    else:
        Topic.objects.update(open_post_count=None)
    expected = {query: [reply.pk] for query in ("title:quokka", 'title:"migrate quokka"', "title:migrati*")}
    expected |= {"-title:quokka keywords:numbat": [other.pk], 'title:numbat,"quokka migrating"': []}
    for query, post_ids in expected.items():
        assert ids(query) == [post.pk for post in run(query).page().posts] == post_ids
        assert run(query).count() == len(post_ids)


def test_edits_are_followed():
    post = posting.create_topic(actor("sam"), "A quokka", "https://a.example")
    posting.edit_post(actor("sam"), post, "https://b.example", title="A numbat")
    assert (ids("title:quokka OR links_to:a.example"), ids("title:numbat links_to:b.example")) == ([], [post.pk])
    record = TABLES.post[ids("post_type:reply")[-1]]
    apply([record | {"cooked": '<a href="https://c.example/">Only the HTML has changed</a>'}])
    assert ids("links_to:https://www.c.example/") == [record["id"]]


def test_groups_and_names_with_spaces_are_mentioned():
    MemberFactory(username="Jo_Doe", name="Jo Doe")
    GroupFactory(name="secret", visibility=Group.Visibility.STAFF)
    post = PostFactory(raw="@JoDoe and @secret")
    assert ids("mentions:jo_doe") == ids("mentions:@secret", "mod") == [post.pk]
    assert ids("mentions:secret") == []
    assert run("mentions:secret").warnings[0].message == "No member is called “secret”, so it matches nothing."
    MemberFactory(username="jodoe")
    assert ids("mentions:jo_doe") == []


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ('links_to:"a b"', "is not a site"),
        ("links_to:/t/45", "is not a site"),
        ("links_to:a.example/watch?v=1", "Did you mean links_to:a.example/watch?"),
        ("links_to:a.example" + "/a" * 21, "at most 20 parts"),
        ("has:images", "Did you mean has:image?"),
        ("participants:sam", "topic_has:(username:sam)"),
        ("in:title", "Write title: before each word"),
    ],
)
def test_a_mistake_is_explained(query, advice):
    assert advice in str(run(query).errors[0])


def test_the_sentence():
    query = "-has:link,image links_to:a.example mentions:@me trust_level:>=2 automated:no title:a participants:1"
    assert describe_query(run(query, "sam")) == (
        "Posts without a link or an image, linking to a.example, with an @mention of you, by a member of trust level"
        " 2 or higher, made by hand, in a topic with “a” in its title, and in a topic with exactly 1 participant;"
        " newest first."
    )


def test_missing_views_and_trust_levels_warn_only_of_what_the_actor_sees():
    query = "topic_views:>0 -trust_level:0"
    assert len(api_client("sam").get("/api/posts/", {"q": query}).json()["warnings"]) == 2
    Topic.objects.filter(pk__in=actor("sam").topics()).update(view_count=1)
    Member.objects.update(trust_level=1)
    posting.create_topic(actor("system"), "Made here", "It has no views.")
    assert (len(run(query, "sam").warnings), len(run(query, "ada").warnings)) == (0, 1)


def test_views_and_trust_levels_change_without_an_event():
    topic, events = TABLES.topic[Post.objects.get(pk=ids("")[0]).topic_id], Event.objects.count()
    apply([topic | {"view_count": 9000}, TABLES.member[3] | {"trust_level": 77}])
    assert ids("topic_views:9000") == ids(f"topic:{topic['id']}")
    assert ids("trust_level:77") == ids("username:sam")
    assert Event.objects.count() == events


def test_an_export_has_the_fields_and_a_record_may_leave_automated_alone(tmp_path):
    export_forum(tmp_path / "out.jsonl")
    exported = {(record["type"], record.get("id")): record for record in read_jsonl(tmp_path / "out.jsonl")}
    for kind, field in (("member", "trust_level"), ("topic", "view_count"), ("post", "automated")):
        for pk, record in getattr(TABLES, kind).items():
            assert exported[kind, pk].get(field) is (None if record.get(field) is False else record.get(field))
    kept, cleared, *rest = ids("automated:yes")
    apply([TABLES.post[kept] | {"automated": None}, TABLES.post[cleared] | {"automated": False}])
    assert ids("automated:yes") == [kept, *rest]


def test_a_reply_names_only_a_post_that_the_actor_sees():
    whisper = PostFactory(topic=PostFactory().topic, whisper=True)
    reply = PostFactory(topic=whisper.topic, reply_to=whisper.number)

    def fields(name):
        return [
            (post["whisper"], post["reply_to_post_number"]) for post in serialize_posts([whisper, reply], actor(name))
        ]

    assert (fields("ada"), fields("sam")) == ([(True, None), (False, 2)], [(False, None)])


@pytest.mark.parametrize(
    ("parameters", "query"),
    [
        ({"title_keywords": "error, zebra", "automated": "no"}, "title:error,zebra automated:no"),
        ({"exact_text": "ÉCOLE, net", "trust_level": "<3"}, 'exact:"école, net" trust_level:<3'),
        ({"has": ["code"], "links_to": ["github.com"]}, "has:code links_to:github.com"),
        ({"mentions": ["sam"], "participants": ">1"}, "mentions:sam participants:>1"),
        ({"topic_likes": ">6", "topic_views": 1}, "topic_likes:>6 topic_views:1"),
    ],
)
def test_the_controls_of_post_list(parameters, query):
    items = succeeding(listing(actor_username="sam", **parameters))
    assert [item["post"]["id"] for item in items] == ids(query, "sam") != []


def test_a_plugin_keeps_its_key_and_its_field():
    automated = ids("automated:yes", "sam")
    with temporary_registration() as registry:
        registry.add_filter("mine", lambda values, _: Q(number=1), aliases=["automated", "topic_views"])
        registry.add_field("hidden", lambda posts, _: {post.pk: "theirs" for post in posts})
        assert ids("automated:anything") == ids("post_type:first")
        assert ids("builtin_automated:yes", "sam") == automated
        items = succeeding(listing(actor_username="sam", automated="yes"))
        assert [(item["post"]["id"], item["post"]["hidden"]) for item in items] == [(pk, "theirs") for pk in automated]
        assert run("min_views:5").errors[0].suggestion == "builtin_topic_views:>=5"
        assert [message.id for message in run_checks() if message.id == "postsfilter.W005"] == ["postsfilter.W005"] * 2
        PostsFilter.remove_filter("mine")
        assert ids("automated:yes", "sam") == automated
        assert registry.yielded_keys == {}
