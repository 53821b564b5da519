"""The rule `related`: settle a term such as `topic_has:(…)` once for each topic or author among the candidates.

Tested post by post, it would read a long topic again for each of its posts.
"""

from collections.abc import Callable

from django.db.models import OuterRef, Q, Subquery

from postsfilter.db.batches import batched
from postsfilter.db.expressions import ExistsPerRow, in_ids, row_by_row
from postsfilter.extensions.conditions import Condition, HasText, OnColumn, OnPost, OnTopicColumns
from postsfilter.models import Member, Post, Topic
from postsfilter.query.compiler import Literal, conjuncts
from postsfilter.query.planner import predicates, thresholds
from postsfilter.query.related import Related
from postsfilter.text import search as text


class RelatedKeys:
    """The ids of the topics or authors for which a term is known to hold, or not to."""

    def __init__(self, condition: Related, log: Callable[[str, str], None]) -> None:
        self._condition, self._log = condition, log
        self._matching: set[int] = set()
        self._checked: set[int] = set()
        self.is_complete = False
        self._noun = "topics" if condition.column == "topic_id" else "authors"
        required = (
            part.condition for part in conjuncts(condition.tree) if isinstance(part, Literal) and not part.negated
        )
        terms = tuple(each.phrases for each in required if isinstance(each, HasText))
        # To find that a rare word is in none of an author's posts, all of them would have to be read.
        if terms and text.estimate(terms, thresholds.FEW_POSTS + 1) < thresholds.FEW_POSTS:
            self.list_all(text.candidates(terms))

    def list_all(self, candidates: Q) -> None:
        """Settle the term for every topic or author, from a superset of the posts that match its query."""
        posts = Post.objects.filter(candidates, self._passes(), deleted=False)
        self._matching = set(posts.values_list(self._condition.column, flat=True).distinct()) - {None}
        self.is_complete = True
        self._log("related", f"listed the {self._noun} that have a match")

    def as_condition(self) -> Condition:
        """The term, once it is complete, in a form from which other rules can start."""
        if self._condition.column == "topic_id":
            return OnTopicColumns(in_ids("id", self._matching))
        return OnColumn(self._condition.has_key_in(self._matching), self._condition.column)

    def _passes(self) -> Q:
        condition = self._condition
        access = condition.guardian.access
        is_in_visible_topic = ExistsPerRow(Topic.objects.filter(access.topic_rule(), pk=OuterRef("topic_id")))
        tests = (
            access.post_rule(),
            condition.relation.among,
            predicates.post_test(condition.tree),
            Q(is_in_visible_topic),
        )
        return row_by_row(*tests)

    def test_for(self, candidates: Q, is_negated: bool) -> OnPost:
        """Return a test of the post's own column that equals the term, or its negation, for these candidates."""
        condition, column = self._condition, self._condition.column
        if self.is_complete:
            test = condition.has_key_in(self._matching)
            return OnPost(~test if is_negated else test)
        keys = Post.objects.filter(candidates, deleted=False).values_list(column, flat=True).distinct()
        # Not NOT IN: a post written this moment may have a topic or author that was never checked.
        test = condition.has_key_in(self.select(set(keys) - {None}, is_negated))
        return OnPost(test | Q((f"{column}__isnull", True)) if is_negated else test)

    def select(self, keys: set[int], is_negated: bool) -> set[int]:
        """Those of the topics or authors for which the term, or its negation, holds."""
        if not self.is_complete and (unchecked := keys - self._checked):
            self._check(unchecked)
        return keys - self._matching if is_negated else keys & self._matching

    def _check(self, keys: set[int]) -> None:
        column = self._condition.column
        # The tests of a post's own columns stand alone too, so that the index on its topic or author can use them.
        column_tests = (part for part in conjuncts(self._condition.tree) if predicates.has_only(part, OnPost))
        posts = Post.objects.filter(*map(predicates.post_test, column_tests), deleted=False, **{column: OuterRef("pk")})
        if last_of := self._condition.relation.last_of:
            topic_posts = Post.objects.filter(row_by_row(last_of), topic_id=OuterRef(OuterRef("pk")))
            posts = posts.filter(number=Subquery(topic_posts.order_by("-number").values("number")[:1]))
        has_match = ExistsPerRow(posts.filter(self._passes()))
        owners = Topic.objects if column == "topic_id" else Member.objects
        for batch in batched(keys, thresholds.MAX_BATCH_POSTS):
            self._matching.update(owners.filter(in_ids("id", batch), has_match).values_list("id", flat=True))
        self._checked |= keys
        self._log("related", f"checked {len(keys):,} {self._noun}")
