"""Random changes on the forum, with lost and reordered webhooks, faults, and a syncer that is killed."""

import os
import random
from contextlib import suppress

import pytest
from django.utils import timezone

from postsfilter.discourse import Client, DiscourseError
from postsfilter.models import PendingRead
from tests.discourse.server import NEW, OLD
from tests.discourse.sync.helpers import assert_same_as_backup, deliver, seen, sweep, sync
from tests.naive_model import Reader, Tables

SEEDS = range(20 if os.environ.get("HYPOTHESIS_PROFILE") == "full" else 3)
PEOPLE = ["sam", "kim", "mod", "ada"]
GRANTS = [{"everyone": 1}, {"team": 1}, {"staff": 1, "team": 3}, {"everyone": 3, "staff": 1}]


class Killed(BaseException):
    pass


def change_something(forum, rng):
    def ids(sql):
        return [row["id"] for row in forum.rows(sql)]

    topics = ids("SELECT id FROM topics WHERE archetype = 'regular' AND deleted_at IS NULL AND id > 2") or [1]
    topic, person, category = rng.choice(topics), rng.choice(PEOPLE), rng.choice(ids("SELECT id FROM categories"))
    replies = (
        f"SELECT id FROM posts WHERE topic_id = {topic} AND post_number > 1 AND post_type IN (1, 4) AND deleted_at"
    )
    text, tags = f"Some words, {rng.random()}", rng.sample(["bug", "urgent", "howto"], rng.randrange(3))
    changes = [
        *[lambda: forum.create_topic(text, text, category, person, tags)] * 2,
        *[lambda: forum.reply(topic, text, person)] * 6,
        lambda: forum.whisper(topic, text, "mod"),
        lambda: forum.create_message(text, text, person, ["system"]),
        lambda: forum.move_topic(topic, category),
        lambda: forum.retitle(topic, text),
        lambda: forum.set_tags(topic, tags),
        lambda: forum.set_status(topic, rng.choice(["closed", "archived", "visible"]), rng.random() < 0.5),
        lambda: forum.assign(topic, user=rng.choice(["mod", "ada"])),
        lambda: forum.create_category(text, rng.choice([None, 1]), rng.choice(GRANTS)),
        lambda: forum.set_permissions(category, rng.choice(GRANTS)),
        lambda: forum.update_tag_group(1, tags, rng.choice(GRANTS)),
        lambda: (forum.remove_member if is_in_team(forum, person) else forum.add_member)("team", person),
        lambda: forum.set_moderator("kim", rng.random() < 0.5),
    ]
    if topic > 2:
        changes += [lambda: forum.delete_topic(topic), lambda: forum.convert_to_message(topic)]
    for post in rng.sample(live_replies := ids(f"{replies} IS NULL"), min(len(live_replies), 1)):
        changes += 2 * [
            lambda post=post: forum.edit_post(post, text),
            lambda post=post: forum.delete_post(post),
            lambda post=post: forum.hide_post(post, rng.random() < 0.7),
            lambda post=post: forum.accept(post),
            lambda post=post: forum.like(post, forum.create_user(f"fan{rng.randrange(10**9)}")),
            lambda post=post: forum.move_posts([post], rng.choice([each for each in [2, *topics] if each != topic])),
        ]
    changes += [lambda post=post: forum.recover_post(post) for post in ids(f"{replies} IS NOT NULL")[:1]]
    gone = ids("SELECT id FROM topics WHERE deleted_at IS NOT NULL")
    changes += [lambda topic=topic: forum.recover_topic(topic) for topic in gone[:1]]
    rng.choice(changes)()


def is_in_team(forum, name):
    return bool(forum.where("group_users", group_id=41, user_id=forum.user(name)["id"]))


def naive_tables(forum):
    """The forum's own rows as the naive model takes them, without any of the product's code."""

    def table(sql, extend=lambda row: {}):
        return {row["id"]: dict(row) | extend(row) for row in forum.rows(sql)}

    def members(group):
        return {"members": [row["user_id"] for row in forum.where("group_users", group_id=group["id"])]}

    def readers(category):
        granted = [row["group_id"] for row in forum.where("category_groups", category_id=category["id"])]
        return {"readers": granted if category["read_restricted"] else None}

    return Tables(
        member=table("SELECT id, username, admin, moderator FROM users"),
        group=table("SELECT id, id = 3 AS whispers FROM groups", members),
        category=table("SELECT id, parent_category_id AS parent, read_restricted FROM categories", readers),
        tag={},
        topic=table(
            "SELECT id, category_id AS category, visible AS listed, deleted_at AS deleted,"
            " IIF(archetype = 'regular', 'regular', 'message') AS kind FROM topics"
        ),
        post=table(
            "SELECT id, topic_id AS topic, user_id AS author, hidden, post_type = 4 AS whisper, deleted_at AS deleted"
            " FROM posts WHERE post_type < 3 OR (post_type = 4 AND action_code IS NULL)"
        ),
    )


@pytest.mark.hypothesis
@pytest.mark.parametrize("seed", SEEDS)
def test_in_the_end_every_actor_sees_what_the_naive_model_does(connect, discourse, monkeypatch, seed):
    rng, requests_to_live = random.Random(seed), [float("inf")]
    forum = connect(discourse, explorer=seed % 4 >= 2)
    forum.use([NEW, OLD][seed % 2])
    forum.use(chunk_size=2, mega_topic_posts=6, explorer_max_rows=9)
    forum.create_tag("howto")
    forum.create_tag_group("Internal", ["urgent"], {"staff": 1})

    def before_request(_):
        requests_to_live[0] -= 1
        if requests_to_live[0] < 0:
            raise Killed
        if requests_to_live[0] < float("inf") and rng.random() < 0.04:
            change_something(forum, rng)

    def deliver_some():
        webhooks = [webhook for webhook in forum.take_webhooks() for _ in range(rng.randrange(3))]
        deliver(rng.sample(webhooks, len(webhooks)))

    monkeypatch.setattr(Client, "before_request", before_request)
    for round_number in range(10):
        for _ in range(8):
            change_something(forum, rng)
        if rng.random() < 0.4:
            discourse.fail("", rng.choice([502, "html", "cut", "short", "empty"]), times=3, skip=rng.randrange(40))
        requests_to_live[0] = rng.randrange(10, 120)
        with suppress(Killed, DiscourseError):
            rng.choice([sync, sweep, deliver_some, deliver_some] if round_number else [sync])()
        discourse.heal()

    requests_to_live[0] = float("inf")
    for finish in (sync, sweep, lambda: sweep(everything=True)):
        PendingRead.objects.update(due_at=timezone.now())
        finish()
    tables = naive_tables(forum)
    for name in ["anonymous", *PEOPLE]:
        assert seen(name) == {post["id"] for post in Reader(name, tables).visible}, name
    assert_same_as_backup(forum)
