"""The rule `mentions`: find the ids of the topics that match a `topic_keywords` or `title` term.

Checking a few topics is cheaper than listing every match of a common word. So topics are checked as they come up,
until that has cost as much as the full list would.
"""

from collections.abc import Callable

from django.db.models import OuterRef, QuerySet

from postsfilter.db.expressions import ExistsPerRow, in_ids, row_by_row
from postsfilter.extensions.conditions import TopicHasText
from postsfilter.models import Post, Topic
from postsfilter.query.planner import thresholds
from postsfilter.text import search as text


class Mentions:
    def __init__(self, condition: TopicHasText, many_posts: int, log: Callable[[str, str], None]) -> None:
        self._condition, self._log = condition, log
        # The topics known to match: all of them once `is_complete`, and until then all among `checked_ids`.
        self.topic_ids = set(condition.other_topic_ids)
        self.checked_ids: set[int] = set()
        self.is_complete = False
        self._posts_scanned = 0
        self._max_estimate = many_posts // thresholds.TEXT_WEIGHT + 1
        self.estimated_posts = text.estimate((condition.phrases,), self._max_estimate)
        if self.estimated_posts < thresholds.VERY_FEW_POSTS:
            self.list_all()

    def list_all(self) -> None:
        posts = Post.objects.filter(text.candidates((self._condition.phrases,)), row_by_row(self._condition.post_rule))
        self.topic_ids = {*posts.values_list("topic_id", flat=True).distinct(), *self._condition.other_topic_ids}
        self.is_complete = True
        self._log("mentions", "listed the topics that hold a keyword")

    def check(self, topics: QuerySet[Topic]) -> None:
        """Make `topic_ids` correct for these topics."""
        rows = topics.values_list("id", "reply_count")
        unchecked = [(topic_id, replies + 1) for topic_id, replies in rows if topic_id not in self.checked_ids]
        while unchecked:
            # An estimate that reached its maximum says only that the list is long.
            if self.estimated_posts < min(self._max_estimate, self._posts_scanned * 2):
                self.list_all()
                return
            batch, batch_posts = {}, 0
            while unchecked and batch_posts <= thresholds.MAX_BATCH_POSTS:
                topic_id, size = unchecked.pop()
                batch[topic_id] = size
                batch_posts += size
            self._check_batch(batch)

    def _check_batch(self, sizes: dict[int, int]) -> None:
        has_phrase = row_by_row(self._condition.post_rule, text.probe(self._condition.phrases))
        has_mention = ExistsPerRow(Post.objects.filter(has_phrase, topic_id=OuterRef("pk")))
        self.topic_ids.update(Topic.objects.filter(in_ids("id", sizes), has_mention).values_list("id", flat=True))
        self.checked_ids.update(sizes)
        # The scan of a topic stops at its first match, so only topics without one are read to the end.
        self._posts_scanned += sum(size for topic_id, size in sizes.items() if topic_id not in self.topic_ids)
        self._log("mentions", f"read {len(sizes):,} topics for a keyword")
