"""Resolves clashes of post numbers. A source's post keeps its number, and the other post moves to the topic's end."""

from collections.abc import Iterable

from django.db.models import Max, OuterRef, Q, Subquery

from postsfilter.changes import record, row_events
from postsfilter.db.batches import batched
from postsfilter.db.bulk import update_rows
from postsfilter.db.expressions import in_ids, row_by_row
from postsfilter.models import FIRST_LOCAL_ID, Post, Topic
from postsfilter.sources.loader.context import LoadContext
from postsfilter.sources.loader.rows import Row, change_rows
from postsfilter.text import index

_IS_LOCAL = Q(id__gte=FIRST_LOCAL_ID)


class PostRenumberer:
    def __init__(self, context: LoadContext) -> None:
        self._context = context
        # A post is parked by giving it a negative number, which no source uses. This maps its id to its old number.
        self._parked: dict[int, int] = {}
        self._lowest = 0
        replies = Post.objects.filter(reply_to__isnull=False)
        if context.is_partial:
            # Without row_by_row, the database may start from every local post in the forum.
            replies = replies.filter(in_ids("topic_id", context.locked_ids[Topic]), row_by_row(_IS_LOCAL))
        else:
            replies = replies.filter(_IS_LOCAL)
        parents = Post.objects.filter(topic_id=OuterRef("topic_id"), number=OuterRef("reply_to"))
        # The id and topic of each local reply, and the number and id of the post that it answers.
        rows = replies.values_list("id", "topic_id", "reply_to", Subquery(parents.values("id")))
        self._replies = [(*reply, parent_id) for *reply, parent_id in rows if parent_id is not None]

    def park_clashing(self, incoming: list[Row]) -> None:
        ids_by_position = {(row["topic_id"], row["number"]): row["id"] for row in incoming}
        candidates = Post.objects.filter(
            in_ids("topic_id", {topic_id for topic_id, _ in ids_by_position}),
            in_ids("number", {number for _, number in ids_by_position}),
        )
        rows = candidates.values_list("id", "topic_id", "number")
        clashing = {pk: number for pk, topic_id, number in rows if ids_by_position.get((topic_id, number), pk) != pk}
        self._park(clashing)

    def unpark(self, stored_rows: Iterable[Row]) -> None:
        """Forget these posts, which the source has placed itself, and put their old numbers back in the rows."""
        for row in stored_rows:
            row["number"] = self._parked.pop(row["id"], row["number"])

    def renumber_parked(self) -> None:
        """Give new numbers to the posts that are still parked."""
        topic_ids: set[int] = set()
        for ids in batched(self._parked):
            topic_ids.update(Post.objects.filter(pk__in=ids).values_list("topic_id", flat=True))
        for topic_id in sorted(topic_ids):
            self._context.summary.count("posts", "renumbered", self._renumber(topic_id))
        self._context.topic_ids_to_recount |= topic_ids
        self._update_reply_numbers()

    def _update_reply_numbers(self) -> None:
        """Keep each local reply pointing at the post that it answers, whose number may have changed."""
        for batch in batched(self._replies):
            parents = Post.objects.filter(pk__in=[pk for *_, pk in batch]).values_list("id", "topic_id", "number")
            numbers = {(pk, topic_id): number for pk, topic_id, number in parents}
            rows = [
                {"id": reply_id, "reply_to": new_number}
                for reply_id, topic_id, old_number, parent_id in batch
                if (new_number := numbers.get((parent_id, topic_id))) != old_number
            ]
            change_rows(Post, rows, self._context)

    def _park(self, numbers: dict[int, int]) -> None:
        self._parked |= numbers
        update_rows(Post, [{"id": post_id, "number": self._lowest - step} for step, post_id in enumerate(numbers, 1)])
        self._lowest -= len(numbers)

    def _renumber(self, topic_id: int) -> int:
        posts = Post.objects.filter(topic_id=topic_id)
        local = posts.filter(row_by_row(_IS_LOCAL))
        parked_ids = list(posts.filter(number__lt=0).values_list("id", flat=True))
        # Later local replies move too, so that they stay in order.
        first = min(self._parked[post_id] for post_id in parked_ids)
        following = dict(local.filter(number__gt=first).values_list("id", "number"))
        self._park(following)
        moving = sorted([*parked_ids, *following], key=self._parked.__getitem__)
        highest = posts.aggregate(highest=Max("number"))["highest"]
        new_numbers = {post_id: number for number, post_id in enumerate(moving, start=max(highest, 1) + 1)}
        rows = [{"id": post_id, "number": number} for post_id, number in new_numbers.items()]
        update_rows(Post, rows)
        record(
            event
            for row in rows
            for event in row_events(Post, {"topic_id": topic_id, "number": self._parked[row["id"]]}, row)
        )
        index.refresh(post_id for post_id in moving if self._parked[post_id] == 1)
        return len(moving)
