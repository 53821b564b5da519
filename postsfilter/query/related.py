"""The condition of a term that holds a query about other posts, such as `topic_has:(…)`."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.functional import cached_property

from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import Condition, Relation
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.compiler import Literal, Resolved, compile_tree, height, literals

# SQLite's parser overflows on a subquery that has more levels of parentheses than this, around it and inside it.
_MAX_INLINE_LEVELS = 2


@dataclass(frozen=True, eq=False)
class Related(Condition):
    """Some post that the actor may see, and that has this post's topic or author, passes the relation and `tree`."""

    relation: Relation
    tree: Resolved
    guardian: Guardian
    # The levels of parentheses around the term.
    depth: int

    @property
    def column(self) -> str:
        return self.relation.column

    @cached_property
    def matches(self) -> QuerySet[Post]:
        """The other posts that match. None of them has NULL in the column."""
        has_key = Q((f"{self.column}__isnull", False))
        return self.guardian.posts().filter(has_key, self.relation.among).filter(compile_tree(self.tree))

    def has_key_in(self, keys: set[int]) -> Q:
        return Q((f"{self.column}__isnull", False)) & in_ids(self.column, keys)

    def as_q(self) -> Q:
        # SQLite would search a text again for each post; PostgreSQL runs NOT IN far slower than NOT EXISTS.
        if forum_connection().vendor != "sqlite":
            return Q(Exists(self.matches.filter(**{self.column: OuterRef(self.column)})))
        keys = self.matches.values_list(self.column, flat=True)
        if self.depth + height(self.tree) > _MAX_INLINE_LEVELS:
            return self.has_key_in(set(keys.distinct()))
        return Q((f"{self.column}__isnull", False), (f"{self.column}__in", keys))


def inner_literals(node: Resolved) -> Iterator[Literal]:
    """Yield the leaves of the queries that the tree's terms hold, at any depth."""
    for literal in literals(node):
        if isinstance(literal.condition, Related):
            yield from literals(literal.condition.tree)
            yield from inner_literals(literal.condition.tree)
