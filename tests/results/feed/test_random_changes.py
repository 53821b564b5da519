"""Whatever changes and whenever clients poll, each holds exactly what the naive model lets its actor see."""

import random
from contextlib import suppress

import pytest

from postsfilter import posting
from postsfilter.errors import NotAllowed, NotFound
from postsfilter.models import Category, Group, Member, Post, Tag, Topic
from postsfilter.results.feed import CursorExpired
from tests.helpers import actor
from tests.naive_model import Reader, Tables
from tests.results.feed.helpers import ACTORS, CUSTOMERS, HELPERS, KIM, LEE, PAT, SAM, STAFF, Follower, listing

AUTHORS = [SAM, KIM, LEE, PAT, None]
CATEGORIES = [None, 1, 1, 2, 3, 4, 5]
READERS = [None, None, [], [STAFF], [CUSTOMERS], [HELPERS]]


def stored_tables():
    def table(model, *columns):
        return {row["id"]: row for row in model.objects.values("id", *columns)}

    groups = {
        group.pk: {"id": group.pk, "whispers": group.whispers, "members": [each.pk for each in group.members.all()]}
        for group in Group.objects.prefetch_related("members")
    }
    return Tables(
        table(Member, "username", "admin", "moderator"),
        groups,
        table(Category, "parent", "readers"),
        table(Tag, "readers"),
        table(Topic, "category", "kind", "listed", "deleted"),
        table(Post, "topic", "number", "author", "whisper", "hidden", "deleted"),
    )


class Changer:
    def __init__(self, source, rng):
        self.source, self.rng, self.last_id = source, rng, 100

    def commit_something(self, tables):
        roll = self.rng.random()
        if roll < 0.3:
            with suppress(NotAllowed, NotFound):
                self.write_locally(tables)
            return
        for _ in range(self.rng.choice([1, 1, 2, 4])):
            self.change_a_record()
        if roll < 0.9:
            self.source.apply()
        else:
            self.source.import_all()

    def new_id(self):
        self.last_id += 1
        return self.last_id

    def chance(self, share):
        return self.rng.random() < share

    def write_locally(self, tables):
        pick, post = self.rng.choice, self.rng.choice(list(tables.post.values()))
        ada, anyone, text = actor("ada"), actor(pick(ACTORS[1:])), f"Text {self.new_id()}"
        tags = self.rng.sample(list(Tag.objects.filter(deleted=False).order_by("id").values_list("name", flat=True)), 1)
        pick(
            [
                lambda: posting.create_topic(ada, "New", text, category=pick(CATEGORIES), tags=tags),
                lambda: posting.reply(anyone, post["topic"], text, reply_to=post["number"]),
                lambda: posting.reply(ada, post["topic"], text, reply_to=post["number"], whisper=True),
                lambda: posting.edit_post(ada, post["id"], text, title=text if post["number"] == 1 else None),
                lambda: posting.delete_post(ada, post["id"]),
                lambda: posting.set_hidden(ada, post["id"], not post["hidden"]),
                lambda: posting.set_likes(ada, post["id"], self.rng.randrange(5)),
                lambda: posting.tag_topic(ada, post["topic"], replace=tags),
                lambda: posting.close_topic(ada, post["topic"], "duplicate"),
                lambda: posting.reopen_topic(ada, post["topic"]),
            ]
        )()

    def change_a_record(self):
        source, pick, name = self.source, self.rng.choice, f"name{self.new_id()}"
        post, topic = pick(source.of_type("post")), pick(source.of_type("topic"))

        def setter(kind, record_id, /, **fields):
            return lambda: source.set(kind, record_id, **fields)

        def flags(*names):
            return {name: self.chance(0.25) for name in names}

        tags = self.rng.sample(range(1, 5), pick([0, 1, 2]))
        reply = {"reply_to": pick([None, 1, 1, 2]), "author": pick(AUTHORS)} | flags("whisper", "hidden")
        of_content = [
            lambda: source.add_topic(self.new_id(), [self.new_id()], category=pick(CATEGORIES), tags=tags),
            *[lambda: source.add_post(self.new_id(), topic["id"], **reply)] * 3,
            setter("post", post["id"], raw=name, like_count=pick([0, 1])),
            setter("post", post["id"], **reply),
            *[setter("post", post["id"], **flags("deleted", "hidden", "whisper"))] * 2,
            *[setter("post", post["id"], topic=topic["id"], number=source.next_number(topic["id"]))] * 2,
            *[setter("topic", topic["id"], category=pick(CATEGORIES))] * 3,
            *[setter("topic", topic["id"], tags=tags)] * 2,
            setter("topic", topic["id"], title=name, **flags("closed", "archived")),
            setter("topic", topic["id"], listed=self.chance(0.7), **flags("deleted")),
            setter("topic", topic["id"], kind=pick(["regular", "regular", "draft", "message"])),
            setter("member", PAT, username=name),
            setter("category", pick(CATEGORIES[1:]), name=name),
            setter("tag", self.rng.randint(1, 4), name=name),
            setter("tag", self.rng.randint(1, 3), **flags("deleted")),
            setter("tag", self.rng.randint(1, 2), readers=pick([None, []])),
        ]
        of_rights = [
            setter("tag", self.rng.randint(1, 4), readers=pick(READERS)),
            setter("category", pick([2, 3, 4]), readers=pick(READERS)),
            setter("group", pick([CUSTOMERS, HELPERS]), members=self.rng.sample([SAM, KIM, LEE], 1)),
            setter("member", KIM, **flags("moderator")),
        ]
        pick(of_rights if self.chance(0.07) else of_content)()


class Client(Follower):
    """A follower that checks each answer against the naive model."""

    def __init__(self, name, rng, tables):
        super().__init__(name)
        self.name, self.rng = name, rng
        self.restart(tables)

    def restart(self, tables):
        self.tables_at_start, self.could_see, self.copy, self.cursor = tables, set(), {}, None
        self.observe(tables)
        self.must_list = self.rng.random() < 0.5
        self.read(2, include_existing=not self.must_list)

    def observe(self, tables):
        """Note what this committed state shows to someone with the rights that the cursor was made with."""
        reader = Reader(self.name, self.tables_at_start._replace(topic=tables.topic, post=tables.post))
        self.could_see |= {post["id"] for post in reader.visible}

    def poll(self, tables, limit):
        """Read one page, and return whether the client has caught up."""
        if self.must_list:
            self.copy, self.must_list = listing(self.name), False
        reader = Reader(self.name, tables)
        if reader.rights() != Reader(self.name, self.tables_at_start).rights():
            with pytest.raises(CursorExpired):
                self.read(limit)
            self.restart(tables)
            return False
        page = self.read(limit)
        ids, visible = [change["id"] for change in page.results], {post["id"] for post in reader.visible}
        assert len(set(ids)) == len(ids) <= limit
        assert set(ids) <= self.could_see
        assert {change["id"] for change in page.results if change["action"] == "upsert"} == set(ids) & visible
        if page.has_more:
            assert len(ids) == limit
            return False
        assert self.copy.keys() == visible
        assert self.copy == listing(self.name)
        return True


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 25))])
def test_every_client_holds_what_its_actor_sees(source, seed):
    rng, tables = random.Random(seed), stored_tables()
    changer, clients = Changer(source, rng), [Client(name, rng, tables) for name in ACTORS]
    for _ in range(40):
        changer.commit_something(tables)
        tables = stored_tables()
        for client in clients:
            client.observe(tables)
            while rng.random() < 0.2 and not client.poll(tables, rng.choice([1, 2, 5, 50])):
                pass
    for client in clients:
        while not client.poll(tables, 7):
            pass
