"""The rule `mentions`: `topic_keywords` as ids of topics.

Reading a few topics is cheaper than listing every match of a common word. So topics are read as they come up, until
that has cost as much as the list would.
"""

from collections.abc import Callable

from django.db.models import OuterRef, QuerySet

from postsfilter.db.expressions import in_ids, row_by_row
from postsfilter.extensions.conditions import TopicHasText
from postsfilter.models import Post, Topic
from postsfilter.query.planner import thresholds
from postsfilter.query.planner.forms import Probe
from postsfilter.text import search as text


class Mentions:
    def __init__(self, condition: TopicHasText, note: Callable[[str, str], None]) -> None:
        self._condition, self._note = condition, note
        # Those known to hold a phrase. Once listed, that is all of them.
        self.topic_ids: set[int] = set()
        self.is_listed = False
        self.read: set[int] = set()
        self._posts_read = 0
        self._most = thresholds.MANY // thresholds.TEXT_WEIGHT + 1
        self.matches = text.estimate((condition.phrases,), self._most)
        if self.matches < thresholds.VERY_FEW:
            self.list_all()

    def list_all(self) -> None:
        posts = Post.objects.filter(text.candidates((self._condition.phrases,)), row_by_row(self._condition.post_rule))
        self.topic_ids, self.is_listed = set(posts.values_list("topic_id", flat=True).distinct()), True
        self._note("mentions", "listed the topics that hold a keyword")

    def look_at(self, topics: QuerySet[Topic]) -> None:
        """Afterwards, `topic_ids` is right about these topics."""
        sizes = [] if self.is_listed else topics.values_list("id", "reply_count")
        unread = [(topic_id, replies + 1) for topic_id, replies in sizes if topic_id not in self.read]
        while unread:
            # A count that reached its bound says only that the list is long.
            if self.matches < min(self._most, self._posts_read * 2):
                self.list_all()
                return
            batch, posts = {}, 0
            while unread and posts <= thresholds.LARGEST_BATCH:
                topic_id, size = unread.pop()
                batch[topic_id], posts = size, posts + size
            self._read_topics(batch)

    def _read_topics(self, sizes: dict[int, int]) -> None:
        holds = row_by_row(text.probe(self._condition.phrases), self._condition.post_rule)
        mention = Probe(Post.objects.filter(holds, deleted=False, topic_id=OuterRef("pk")))
        self.topic_ids.update(Topic.objects.filter(in_ids("id", sizes), mention).values_list("id", flat=True))
        self.read.update(sizes)
        # Reading stops at a topic's first match.
        self._posts_read += sum(size for topic_id, size in sizes.items() if topic_id not in self.topic_ids)
        self._note("mentions", f"read {len(sizes):,} topics for a keyword")
