"""An index that 0.1.0 wrote answers all through its upgrade, which needs no step by hand."""

import gzip
import json
import sqlite3
import time
from contextlib import closing

import psycopg
import pytest
from django.core.management import call_command
from django.db import connection

from postsfilter import Guardian, posting, term
from postsfilter.models import TextIndex
from postsfilter.testing.factories import MemberFactory, PostFactory, TopicFactory
from postsfilter.text import analyser, index, upgrade
from postsfilter.text.backends import BACKENDS
from tests.helpers import ROOT, ids, run
from tests.released.write import SECRET_KEY

RELEASE = ROOT / "tests" / "released" / "0.1.0"
# Each text, and the words that 0.1.0 made of it.
OLD_WORDS = {
    "at 192.168.1.10": ["at", "192.168", "1.10"],
    "ship 🚀 it": ["ship", "it"],
    "جمـيل": ["جمـيل"],
    "v3.11.2": ["v3.11", "2"],
}


@pytest.fixture
def old_posts(db, monkeypatch):
    monkeypatch.setattr(upgrade, "BATCH_SIZE", 1)
    posts = {text: PostFactory(raw=text, topic=TopicFactory(title="Zzz"), author=MemberFactory()) for text in OLD_WORDS}
    index.remove(None)
    for text, words in OLD_WORDS.items():
        index.insert(BACKENDS[connection.vendor].build_rows(posts[text].pk, words, words))
    TextIndex.objects.all().delete()
    TextIndex.objects.create(version=1)
    return posts


def test_every_post_is_found_after_every_batch(old_posts):
    is_unfinished = True
    while is_unfinished:
        for text, post in old_posts.items():
            assert ids(term("keywords", text)) == [post.pk]
        assert "once the keyword index is upgraded" in run("-keywords:🚀").errors[0].message
        for query in ("-has:link", "title:zzz", "links_to:a.example", "mentions:@me"):
            assert "once the keyword index is upgraded" in run(query).errors[0].message
        assert ids('exact:"ship 🚀 it"') == [old_posts["ship 🚀 it"].pk]
        is_unfinished = upgrade.upgrade_batch()
    for keyword, post in zip(["192.168.1", "🚀", "جميل", "3.11"], old_posts.values(), strict=True):
        assert ids(term("keywords", keyword)) == [post.pk]


def test_what_is_written_meanwhile_is_kept(old_posts):
    first, *_, last = old_posts.values()
    upgrade.upgrade_batch()
    for post in (first, last):
        posting.edit_post(Guardian(post.author), post.pk, raw="Now it is on 10.0.0.1 ✅")
    new = PostFactory(raw="Also on 10.0.0.1 ✅")
    assert ids("keywords:10.0.0.1 order:oldest") == [first.pk, last.pk, new.pk]
    upgrade.finish()
    assert ids("keywords:10.0.0 keywords:✅ order:oldest") == [first.pk, last.pk, new.pk]


def test_reindex_ends_the_upgrade(old_posts):
    upgrade.upgrade_batch()
    call_command("reindex")
    assert not upgrade.is_due()
    assert len(ids("keywords:🚀")) == 1


class Released:
    """The database that 0.1.0 wrote, with copies of a post that its index lacks, so that each must be indexed."""

    def __init__(self, cli, copies):
        cli.env["POSTSFILTER_SECRET_KEY"] = SECRET_KEY
        self.cli, self.url, self.path = cli, cli.env["DATABASE_URL"], cli.folder / "home" / "forum.sqlite3"
        if self.url:
            self.execute(gzip.decompress((RELEASE / "postgresql.sql.gz").read_bytes()))
        else:
            self.path.parent.mkdir()
            self.path.write_bytes(gzip.decompress((RELEASE / "forum.sqlite3.gz").read_bytes()))
        kept = "topic_id, created_at, updated_at, cooked, whisper, hidden, deleted, like_count, score, imported"
        self.execute(
            f"WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {copies})"
            f" INSERT INTO postsfilter_post (id, number, raw, {kept}) SELECT 100000 + n, 1000 + n, '🚀', {kept}"
            " FROM copies, postsfilter_post WHERE id = 355"
        )

    def execute(self, sql):
        connected = psycopg.connect(self.url) if self.url else sqlite3.connect(self.path, timeout=60)
        with closing(connected) as database:
            cursor = database.execute(sql)
            row = cursor.fetchone() if cursor.description else None
            database.commit()
            return row

    def state(self):
        return self.execute("SELECT version, upgraded_through FROM postsfilter_textindex")

    def wait_for(self, holds):
        deadline = time.monotonic() + 240
        while not holds(*self.state()):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def count(self, query):
        return json.loads(self.cli("posts", query, "--as", "system", "--count").stdout)


def test_the_first_command_on_a_small_forum_finds_the_new_words(cli):
    assert Released(cli, copies=3).count("keywords:🚀") == 3


def test_the_everyday_filters_answer_after_the_upgrade(cli):
    released = Released(cli, copies=3)
    released.execute(
        "UPDATE postsfilter_post SET like_count = 70, whisper = (id = 100003) WHERE id IN (100002, 100003)"
    )
    released.execute("UPDATE postsfilter_post SET cooked = '<p>https://a.example @sam</p>' WHERE id = 100002")
    query = "(links_to:a.example mentions:sam topic_likes:70 automated:no) OR title:wombats OR topic_views:>=0"
    result = cli("posts", query, "--as", "system", "--count")
    assert json.loads(result.stdout) == 3
    assert "a new import or sync brings them" in result.stderr


def test_migrate_alone_sees_it_through(cli):
    released = Released(cli, copies=600)
    assert "Upgrading the keyword index" in cli("migrate").stdout
    assert released.state() == (analyser.VERSION, None)


@pytest.mark.full
def test_serve_goes_on_where_a_killed_process_stopped(cli):
    released = Released(cli, copies=100_000)
    with cli.serving("--no-worker") as server:
        released.wait_for(lambda _, through: through)
        server.kill()
    assert released.state()[0] == 1
    assert released.count("keywords:wombats") > 0
    with cli.serving("--no-worker"):
        released.wait_for(lambda version, _: version == analyser.VERSION)
    assert released.count("keywords:🚀") == 100_000
