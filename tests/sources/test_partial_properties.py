"""Random changes to a source: a partial import must do what a full one does, and both must log all of it."""

import random
from contextlib import contextmanager, suppress
from copy import deepcopy
from datetime import datetime
from itertools import count

import pytest
from django.db import connection, transaction

from postsfilter import posting
from postsfilter.errors import PostsFilterError
from postsfilter.mirror import apply
from postsfilter.models import Event, Post, Topic, TopicTag
from tests.helpers import actor
from tests.sources.samples import database_contents, deletion, post, small_forum

WORDS = ["apple", "banana", "cherry", "damson", "elder", "fig"]
SEEDS = [*range(2), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 20))]
STEPS = 10
# The log leaves these out, as they neither show in a post nor decide who sees it.
UNLOGGED = {"imported", "local_fields", *Topic.COUNTERS}


class Source:
    """A forum that changes at random, and can tell what changed."""

    def __init__(self, seed):
        self.rng, self.new_ids = random.Random(seed), count(100)
        self.records = {self.key(record): record for record in small_forum().values()}

    @staticmethod
    def key(record):
        return (
            record["type"],
            *(record.get(name) for name in ("id", "post", "member")),
            record.get("id") or record.get("topic"),
        )

    def of_type(self, kind):
        return [record for record in self.records.values() if record["type"] == kind]

    def pick(self, kind):
        return self.rng.choice(self.of_type(kind))

    def some_ids(self, kind):
        return [record["id"] for record in self.of_type(kind) if self.rng.random() < 0.5]

    def add(self, record):
        return self.records.setdefault(self.key(record), record)

    def free_number(self, topic_id):
        return max((each["number"] for each in self.of_type("post") if each["topic"] == topic_id), default=0) + 1

    def changes(self):
        """Make a few changes, and return their records in any order."""
        before = deepcopy(self.records)
        for _ in range(self.rng.randint(1, 6)):
            self.rng.choice([self.create, self.create, self.edit, self.edit, self.move, self.delete, self.mark])()
        records = []
        for key, record in self.records.items():
            if record != before.get(key):
                is_only_deleted = "id" in record and record == before.get(key, {}) | {"deleted": True}
                records.append(deletion(record["type"], record["id"]) if is_only_deleted else record)
        self.rng.shuffle(records)
        return records

    def create(self):
        rng, pk, topic_id = self.rng, next(self.new_ids), self.pick("topic")["id"]
        reply = post(pk, topic_id, self.free_number(topic_id), rng.randint(1, 28), rng.choice(WORDS))
        others = [
            {"type": "topic", "id": pk, "title": rng.choice(WORDS), "created_at": "2026-01-01", "tags": [2]},
            {"type": "member", "id": pk, "username": f"member{pk}", "system": True, "admin": True},
            {"type": "category", "id": pk, "name": f"category{pk}", "parent": self.pick("category")["id"]},
            {"type": "tag", "id": pk, "name": f"tag{pk}", "synonyms": [f"local{len(self.of_type('tag'))}"]},
        ]
        self.add(rng.choice(others) if rng.random() < 0.3 else reply | {"author": self.pick("member")["id"]})

    def edit(self):
        rng, word, flag = self.rng, self.rng.choice(WORDS), self.rng.random() < 0.5
        fields = {
            "post": {"raw": word, "hidden": flag, "whisper": flag, "like_count": rng.randrange(5), "reply_to": 1}
            | {"author": self.pick("member")["id"], "updated_at": f"2026-02-{rng.randint(1, 28):02}", "score": 0.5},
            "topic": {"title": word, "closed": flag, "archived": flag, "listed": flag, "tags": self.some_ids("tag")}
            | {"category": self.pick("category")["id"], "kind": rng.choice(["regular", "draft"])},
            "member": {"username": f"{word}{next(self.new_ids)}"},
            "group": {"members": self.some_ids("member")},
            "category": {"name": word, "readers": rng.choice([None, [], [1]])},
            "tag": {"name": f"{word}{next(self.new_ids)}", "readers": rng.choice([None, [1]])},
        }
        kind = rng.choice([*fields, "post", "post", "topic", "topic"])
        self.pick(kind).update(item for item in fields[kind].items() if rng.random() < 0.5)

    def move(self):
        first, second = self.pick("post"), self.pick("post")
        if self.rng.random() < 0.5:
            for name in ("topic", "number"):
                first[name], second[name] = second[name], first[name]
        else:
            first |= {"topic": second["topic"], "number": self.free_number(second["topic"])}

    def delete(self):
        record = self.pick(self.rng.choice(["post", "post", "topic", "member", "group", "category", "tag"]))
        record["deleted"] = not record.get("deleted")

    def mark(self):
        solution = {"type": "solution", "post": self.pick("post")["id"]}
        assignment = {"type": "assignment", "topic": self.pick("topic")["id"], "member": 2}
        record = self.rng.choice([solution, assignment])
        is_live = self.key(record) in self.records and not self.records[self.key(record)].get("deleted")
        self.add(record)["deleted"] = is_live


def work_locally(source):
    rng, system, topic_id = source.rng, actor("system"), source.pick("topic")["id"]
    post_id = source.pick("post")["id"]
    actions = [
        lambda: posting.edit_post(system, post_id, "edited here"),
        lambda: posting.delete_post(system, post_id),
        lambda: posting.close_topic(system, topic_id),
    ]
    for action in (
        lambda: posting.reply(system, topic_id, "local", reply_to=source.free_number(topic_id) - 1),
        lambda: posting.tag_topic(system, topic_id, add=[f"local{len(source.of_type('tag'))}"]),
        rng.choice(actions),
    ):
        with suppress(PostsFilterError):
            action()


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def mirrored_state():
    """The forum and its text index, without what may rightly depend on the way there."""
    contents = database_contents()
    for name in ("Event", "ChangeLog"):
        del contents[name]
    del contents["Forum"][0]["as_of"]
    for name in ("Membership", "TopicTag", "TagChange", "TagSynonym", "Solution", "Assignment"):
        contents[name] = sorted(str(row | {"id": None}) for row in contents[name])
    with_posts = {row["topic_id"] for row in contents["Post"]}
    for topic in (topic for topic in contents["Topic"] if topic["id"] not in with_posts):
        topic |= dict.fromkeys(Topic.PLANNER_FIELDS)
    with connection.cursor() as cursor:
        columns = "post_id, tokens::text" if connection.vendor == "postgresql" else "rowid, stems, words"
        contents["text"] = sorted(cursor.execute(f"SELECT {columns} FROM postsfilter_posttext").fetchall())
    return contents


def logged_rows():
    rows = {}
    for model in (Post, Topic):
        for row in model.objects.values():
            values = {name: value for name, value in row.items() if name not in UNLOGGED}
            rows[model._meta.model_name, row["id"]] = {
                name: value.isoformat() if isinstance(value, datetime) else value for name, value in values.items()
            }
            if model is Topic:
                links = TopicTag.objects.filter(topic_id=row["id"])
                rows["topic", row["id"]]["tag_ids"] = sorted(links.values_list("tag_id", flat=True))
    return rows


@contextmanager
def fully_logged():
    """Check that undoing the block's events leads back to the posts and topics as they were."""
    before, last_id = logged_rows(), Event.objects.latest("id").pk
    yield
    rows, events = logged_rows(), list(Event.objects.filter(id__gt=last_id).order_by("-id"))
    assert len({event.transaction for event in events}) <= 1
    for event in events:
        kind, verb = event.type.split(".")
        key = kind, event.post_id or event.topic_id
        if kind in ("post", "topic") and verb not in ("solved", "unsolved", "assigned", "unassigned"):
            assert event.after.items() <= rows[key].items()
            rows[key] |= event.before
            if verb == "created":
                del rows[key]
    assert rows == before


@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_of_changes_gives_what_a_first_import_of_its_end_does(load, seed):
    source = Source(seed)
    with rolled_back():
        load(source.records.values())
        for _ in range(2 * STEPS):
            apply(source.changes())
        by_changes = mirrored_state()
    load(source.records.values())
    assert by_changes == mirrored_state()


@pytest.mark.parametrize("seed", SEEDS)
def test_beside_local_work_each_change_equals_a_full_import_is_logged_and_can_be_repeated(load, seed):
    source = Source(seed)
    load(source.records.values())
    for step in range(STEPS):
        if step % 3 == 0:
            work_locally(source)
            # This drops the local changes that agree with the source already, as the next full import would.
            load(source.records.values(), allow_older=True)
        changes = source.changes()
        with rolled_back():
            with fully_logged():
                load(source.records.values(), allow_older=True)
            expected = mirrored_state()
        with fully_logged():
            apply(changes)
        assert mirrored_state() == expected
        once = database_contents()
        assert not apply(changes).changes
        assert database_contents() == once
