"""Imports and exports that take several batches, and the database tuning around an import."""

import threading

import pytest
from django.db import OperationalError, connection

from postsfilter.db import batches, counters
from postsfilter.models import Event, Post, Topic
from postsfilter.sources.export import export_forum
from postsfilter.sources.loader import db_tuning, posts
from tests.helpers import ids
from tests.sources.samples import database_contents, post

on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL needs this tuning.")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "_MAX_BATCH_CHARACTERS", 10)


def one_value(sql):
    with connection.cursor() as cursor:
        return cursor.execute(sql).fetchone()[0]


def test_every_post_of_a_large_import_is_stored_counted_and_indexed(load, archive):
    load([*archive.values(), *(post(100 + n, 1, 3 + n, 9, f"plums w{n}") for n in range(3_333))])
    assert Topic.objects.get(pk=1).reply_count == 3_334
    assert Post.objects.filter(created_at="2026-01-09T10:00:00Z").count() == 3_333
    for n in (0, 1_500, 3_332):
        assert ids(f'keywords:"plum w{n}"') == [100 + n]


@pytest.mark.usefixtures("small_batches")
def test_posts_may_swap_numbers_across_batches(load, archive):
    load()
    archive["post10"]["number"], archive["post11"]["number"] = 2, 1
    load()
    assert (ids("keywords:cafe"), ids("keywords:apple")) == ([11], [10])


@pytest.mark.usefixtures("small_batches")
def test_long_stored_posts_are_compared_few_at_a_time(load, archive, monkeypatch):
    load()
    sizes, compare = [], posts.compare
    monkeypatch.setattr(posts, "compare", lambda *arguments: sizes.append(len(arguments[1])) or compare(*arguments))
    for name in ("post10", "post11", "post20"):
        archive[name]["raw"] = "x"
    load()
    assert sizes == [1, 1, 1]


@pytest.mark.usefixtures("small_batches")
def test_new_posts_can_be_found_by_the_time_they_are_announced(load, archive):
    load()
    load([*archive.values(), *(post(100 + n, 1, 3 + n, 9, "many ripe plums") for n in range(3))])
    announced = Event.objects.filter(type="post.created").values_list("post_id", flat=True)
    assert sorted(announced) == sorted(ids("keywords:plums")) == [100, 101, 102]


def test_text_left_by_deleted_posts_is_replaced(load, archive):
    load()
    Post.objects.all().delete()
    archive["post10"]["raw"] = "plum"
    load()
    assert (ids("keywords:apple"), ids("keywords:plum")) == ([], [10])


@pytest.mark.usefixtures("small_batches")
def test_an_export_in_batches_holds_every_post(load, tmp_path):
    load()
    assert export_forum(tmp_path / "export.jsonl")["post"] == 3


def test_settings_are_put_back(load):
    query = "SHOW enable_seqscan" if connection.vendor == "postgresql" else "PRAGMA cache_size"
    before = one_value(query)
    load()
    assert one_value(query) == before


@on_postgresql
@pytest.mark.django_db(transaction=True)
class TestOutsideATransaction:
    def test_no_text_is_left_pending(self, load):
        load()
        assert one_value("SELECT gin_clean_pending_list('pf_text_tokens')") == 0

    def test_a_failed_vacuum_is_only_a_warning(self, load, monkeypatch, caplog):
        def refuse(command):
            if command.startswith("VACUUM"):
                raise OperationalError("No space left on device")

        monkeypatch.setattr(db_tuning, "_run_on_forum_tables", refuse)
        assert load().posts == 3
        assert "No space left" in caplog.text

    def test_merging_alongside_a_failed_import_leaves_nothing(self, load, monkeypatch):
        def fail(_):
            raise KeyboardInterrupt

        monkeypatch.setattr(db_tuning, "_SECONDS_BETWEEN_MERGES", 0)
        monkeypatch.setattr(counters, "refresh", fail)
        before = database_contents(), one_value("SELECT COUNT(*) FROM postsfilter_posttext"), threading.active_count()
        with pytest.raises(KeyboardInterrupt):
            load()
        assert before == (
            database_contents(),
            one_value("SELECT COUNT(*) FROM postsfilter_posttext"),
            threading.active_count(),
        )
