import json
from datetime import timedelta

import pytest
from django.core.management import CommandError

from postsfilter import embedding, posting
from postsfilter.extensions.registry import registry
from postsfilter.models import PostVector, VectorIndex
from postsfilter.posting.reindex import rebuild_index
from postsfilter.sources.importing import import_forum
from postsfilter.testing.factories import CategoryFactory, PostFactory
from postsfilter.text.meaning import backlog, setup
from tests.helpers import NOW, actor, ids, output_of, run, write_jsonl


def is_incomplete():
    return any("not in the index" in warning.message for warning in run("about:phone").warnings)


def run_worker():
    task = registry.periodic_tasks["embed_posts"]
    assert task.has_work()
    task.run()
    assert not task.has_work()


def test_embed_goes_newest_first_and_resumes(server, monkeypatch, settings):
    monkeypatch.setattr(embedding, "_POSTS_PER_BATCH", 2)
    settings.POSTSFILTER_EMBEDDINGS_API_KEY = "key"
    for days in (3, 1, 4, 2, 5):
        PostFactory(topic__title="Day", raw=f"**{days}**", created_at=NOW - timedelta(days))
    server.answer = lambda body: (503, {}) if "Day\n3" in server.texts else (200, body)
    with pytest.raises(CommandError, match="503"):
        output_of("embed")
    server.answer = lambda body: (200, body)
    assert is_incomplete()
    server.texts.clear()
    assert output_of("embed") == "Posts embedded now: 3. In the index: 5.\n"
    assert server.texts == [".", "Day\n3", "Day\n4", "Day\n5"]
    assert not is_incomplete()
    request = server.requests[-1]
    assert (request.path, request.headers["Authorization"]) == ("/v1/embeddings", "Bearer key")
    assert json.loads(request.body)["model"] == "words"


def test_the_worker_follows_writes_and_no_stale_vector_is_used(server, monkeypatch):
    monkeypatch.setattr(backlog, "_MAX_CHECKED_IN_FULL", 0)
    assert not registry.periodic_tasks["embed_posts"].has_work()
    first, other = PostFactory(topic__title="Phone", raw="phone"), PostFactory(raw="zebra")
    output_of("embed")
    system = actor("system")
    reply = posting.reply(system, first.topic, "mobile")
    assert is_incomplete()
    run_worker()
    assert ids("about:phone") == [reply.pk, first.pk]
    posting.edit_post(system, reply, "mobile")
    rebuild_index("english")
    assert (PostVector.objects.count(), is_incomplete()) == (3, False)
    posting.edit_post(system, reply, "ale")
    posting.edit_post(system, first, title="Beer")
    assert (ids("about:phone"), is_incomplete()) == ([], True)
    run_worker()
    assert (ids("about:beer"), is_incomplete()) == ([reply.pk, first.pk], False)
    posting.delete_post(system, reply)
    run_worker()
    assert set(PostVector.objects.values_list("post_id", flat=True)) == {first.pk, other.pk}


def test_a_post_that_is_edited_while_the_model_runs_gets_no_stale_vector(server, monkeypatch):
    index, post, encode = embedding.prepare_index(), PostFactory(raw="phone"), embedding.encoders.encode

    def edit_and_encode(texts, **options):
        posting.edit_post(actor("system"), post, "beer beer")
        return encode(texts, **options)

    monkeypatch.setattr(embedding.encoders, "encode", edit_and_encode)
    assert embedding.fill(index) == 0
    run_worker()
    assert ids("about:ale") == [post.pk]


def test_imports_are_followed(server, tmp_path):
    def load(raw, **options):
        records = [
            {"type": "forum", "format": 1},
            {"type": "topic", "id": 1, "title": "The", "created_at": NOW.isoformat()},
            {"type": "post", "id": 1, "topic": 1, "number": 1, "raw": raw, "created_at": NOW.isoformat()},
        ]
        import_forum(write_jsonl(tmp_path / "forum.jsonl", records), **options)

    output_of("embed")
    for raw, options in (("phone", {}), ("beer", {}), ("robot", {"replace": True})):
        load(raw, **options)
        assert (PostVector.objects.count(), is_incomplete()) == (0, True)
        run_worker()
        assert ids(f"about:{raw}") == [1]


def test_what_nobody_may_read_is_never_sent(server, settings):
    PostFactory(raw="message", topic__kind="message")
    PostFactory(raw="deleted", deleted=True)
    excluded = PostFactory(raw="phone", topic__title="", topic__category=CategoryFactory(name="vault"))
    settings.POSTSFILTER_EXCLUDED_CATEGORIES = "vault"
    output_of("embed")
    assert server.texts == ["."]
    settings.POSTSFILTER_EXCLUDED_CATEGORIES = ""
    assert is_incomplete()
    run_worker()
    assert ids("about:phone") == [excluded.pk]


def test_another_model_needs_a_rebuild(server, settings):
    post = PostFactory(raw="phone", topic__title="")
    output_of("embed")
    assert ids("about:phone") == [post.pk]
    settings.POSTSFILTER_EMBEDDINGS_MODEL = "short"
    server.answer = lambda body: (200, {"data": [each | {"embedding": each["embedding"][:9]} for each in body["data"]]})
    assert "embed --rebuild" in run("about:phone").errors[0].message
    with pytest.raises(CommandError, match="--rebuild"):
        output_of("embed")
    output_of("embed", "--rebuild")
    assert ids("about:phone") == [post.pk]


def test_a_query_never_downloads_the_model(db, settings):
    settings.POSTSFILTER_EMBEDDINGS_MODEL = "nobody/nothing"
    VectorIndex.objects.create(model=setup.model_key(), dimensions=384)
    assert "not on this machine" in run("about:phone").errors[0].message


@pytest.mark.full
def test_the_default_model(db):
    android = PostFactory(topic__title="Android app fails to compile", raw="Gradle stops before it launches.")
    PostFactory(topic__title="Which glass for a stout?", raw="I pour mine into a tulip.")
    output_of("embed")
    assert ids('about:"my phone app build will not start"') == [android.pk]
