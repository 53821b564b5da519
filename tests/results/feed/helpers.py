"""A small source forum whose records can be changed and sent to the mirror, and a client of the feed."""

from postsfilter import mirror
from postsfilter.results.feed import read_changes
from postsfilter.results.serializer import serialize_posts
from postsfilter.sources.importing import import_forum
from tests.helpers import actor, write_jsonl

ACTORS = ["anonymous", "sam", "kim", "lee", "mod", "ada"]
ADA, MOD, SAM, KIM, LEE, PAT = range(1, 7)
STAFF, CUSTOMERS, HELPERS = range(1, 4)
OPEN, NEWS, PRIVATE, VIP, BELOW_VIP = range(1, 6)
BUG, IDEA, LEGAL, PAID = range(1, 5)
CREATED_AT = "2026-01-01T00:00:00Z"


class Source:
    def __init__(self, folder):
        self._path = folder / "forum.jsonl"
        self.forum = {"type": "forum", "format": 1, "name": "Feed", "url": "https://forum.example"}
        self.records, self._unsent = {}, {}
        for number, name in enumerate(["ada", "mod", "sam", "kim", "lee", "pat"], 1):
            self.set("member", number, username=name, admin=name == "ada", moderator=name == "mod")
        self.set("group", STAFF, name="staff", members=[ADA, MOD], whispers=False)
        self.set("group", CUSTOMERS, name="customers", members=[SAM], whispers=False)
        self.set("group", HELPERS, name="helpers", members=[LEE], whispers=True)
        for number, readers in {OPEN: None, NEWS: None, PRIVATE: [STAFF], VIP: [CUSTOMERS]}.items():
            self.set("category", number, name=f"Category {number}", readers=readers)
        self.set("category", BELOW_VIP, name="Below", parent=VIP)
        for number, readers in {BUG: None, IDEA: None, LEGAL: [STAFF], PAID: [CUSTOMERS]}.items():
            self.set("tag", number, name=f"tag{number}", readers=readers)

    def set(self, kind, record_id, /, **fields):
        record = self.records.get((kind, record_id), {"type": kind, "id": record_id}) | fields
        self.records[kind, record_id] = self._unsent[kind, record_id] = record
        return self

    def of_type(self, kind):
        return [record for record in self.records.values() if record["type"] == kind]

    def add_topic(self, topic_id, post_ids, **fields):
        self.set("topic", topic_id, **{"title": "A topic", "created_at": CREATED_AT, "category": OPEN} | fields)
        for post_id in post_ids:
            self.add_post(post_id, topic_id)
        return self

    def add_post(self, post_id, topic_id, **fields):
        defaults = {"number": self.next_number(topic_id), "created_at": CREATED_AT, "raw": "Text", "author": PAT}
        return self.set("post", post_id, topic=topic_id, **defaults | fields)

    def next_number(self, topic_id):
        return 1 + max((post["number"] for post in self.of_type("post") if post["topic"] == topic_id), default=0)

    def apply(self):
        mirror.apply(list(self._unsent.values()))
        self._unsent.clear()

    def import_all(self, **options):
        import_forum(write_jsonl(self._path, [self.forum, *self.records.values()]), allow_older=True, **options)
        self._unsent.clear()


def listing(name):
    guardian = actor(name)
    return {post["id"]: post for post in serialize_posts(guardian.posts(), guardian)}


class Follower:
    """Keeps a copy of an actor's posts."""

    def __init__(self, name):
        self.guardian = actor(name)
        self.cursor = read_changes(self.guardian).cursor
        self.copy = listing(name)

    def read(self, limit=50, **options):
        page = read_changes(self.guardian, self.cursor, limit, **options)
        self.cursor = page.cursor
        for change in page.results:
            if change["action"] == "upsert":
                self.copy[change["id"]] = change["post"]
            else:
                self.copy.pop(change["id"], None)
        return page

    def catch_up(self, limit=50):
        """Return every change as (action, id)."""
        pages = [self.read(limit)]
        while pages[-1].has_more:
            pages.append(self.read(limit))
        return [(change["action"], change["id"]) for page in pages for change in page.results]
