"""A source's post keeps its number. A post that is in its way moves to the end of the topic."""

from django.db.models import Max, OuterRef, Subquery

from postsfilter.db.batches import batched
from postsfilter.db.bulk import update_rows
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID, Post
from postsfilter.sources.loader.mirror import Row
from postsfilter.text import index


class Numbering:
    def __init__(self) -> None:
        # The number that each parked post had. A parked post has a negative one, which no source uses.
        self._parked: dict[int, int] = {}
        self._lowest = 0
        replies = Post.objects.filter(id__gte=FIRST_LOCAL_ID, reply_to__isnull=False)
        answered = Post.objects.filter(topic_id=OuterRef("topic_id"), number=OuterRef("reply_to"))
        # Each local reply, with its topic, and the number and id of the post that it answers.
        self._replies = list(replies.values_list("id", "topic_id", "reply_to", Subquery(answered.values("id"))))

    def make_room(self, incoming: list[Row]) -> None:
        wanted = {(row["topic_id"], row["number"]): row["id"] for row in incoming}
        near = Post.objects.filter(
            in_ids("topic_id", {topic_id for topic_id, _ in wanted}),
            in_ids("number", {number for _, number in wanted}),
        )
        rows = near.values_list("id", "topic_id", "number")
        self._park(
            {
                post_id: number
                for post_id, topic_id, number in rows
                if wanted.get((topic_id, number), post_id) != post_id
            }
        )

    def place_displaced(self, summary: Summary) -> set[int]:
        """Number the parked posts that the source did not move itself. Returns their topics."""
        topic_ids: set[int] = set()
        for ids in batched(self._parked):
            topic_ids.update(Post.objects.filter(pk__in=ids, number__lt=0).values_list("topic_id", flat=True))
        for topic_id in topic_ids:
            summary.count("posts", "renumbered", self._renumber(topic_id))
        self._follow_answered_posts()
        return topic_ids

    def _follow_answered_posts(self) -> None:
        for batch in batched(reply for reply in self._replies if reply[3] is not None):
            answered = Post.objects.filter(pk__in=[reply[3] for reply in batch]).values_list("id", "topic_id", "number")
            numbers = {(post_id, topic_id): number for post_id, topic_id, number in answered}
            now = [(reply_id, old, numbers.get((target_id, topic_id))) for reply_id, topic_id, old, target_id in batch]
            update_rows(Post, [{"id": reply_id, "reply_to": new} for reply_id, old, new in now if new != old])

    def _park(self, numbers: dict[int, int]) -> None:
        self._parked |= numbers
        update_rows(Post, [{"id": post_id, "number": self._lowest - step} for step, post_id in enumerate(numbers, 1)])
        self._lowest -= len(numbers)

    def _renumber(self, topic_id: int) -> int:
        posts = Post.objects.filter(topic_id=topic_id)
        local = posts.filter(id__gte=FIRST_LOCAL_ID)
        displaced = list(posts.filter(number__lt=0).values_list("id", flat=True))
        # Later local replies move too, so that they stay in order.
        first = min(self._parked[post_id] for post_id in displaced)
        following = dict(local.filter(number__gt=first).values_list("id", "number"))
        self._park(following)
        moving = sorted([*displaced, *following], key=self._parked.__getitem__)
        highest = posts.aggregate(highest=Max("number"))["highest"]
        new_numbers = {post_id: number for number, post_id in enumerate(moving, start=max(highest, 1) + 1)}
        update_rows(Post, [{"id": post_id, "number": number} for post_id, number in new_numbers.items()])
        index.refresh(post_id for post_id in moving if self._parked[post_id] == 1)
        return len(moving)
