"""The same queries in DjangoQL, where it can express them. It has no text search, and one join for each relation."""

from datetime import UTC

from django.db.models import QuerySet
from djangoql.queryset import apply_search
from djangoql.schema import DjangoQLSchema

from benchmarks.speed.forum import NOW
from postsfilter import Guardian, parse
from postsfilter.extensions.orders import ORDERS
from postsfilter.language.dates import parse_date
from postsfilter.language.tree import And, Node, Not, Term
from postsfilter.models import Category, Group, Member, Post, Tag, Topic

# Each term's translation, and that of its negation.
_FIXED = {
    "post_type:first": ("number = 1", "number != 1"),
    "post_type:reply": ("number > 1", "number <= 1"),
    "status:open": (
        "(topic.closed = False and topic.archived = False)",
        "(topic.closed = True or topic.archived = True)",
    ),
    "status:closed": ("topic.closed = True", "topic.closed = False"),
    "status:noreplies": ("topic.reply_count = 0", "topic.reply_count != 0"),
}
_BY_NAME = {"tag": "topic.tags.name", "group": "author.groups.name", "username": "author.username"}


class _Schema(DjangoQLSchema):
    include = (Post, Topic, Category, Tag, Member, Group)


class Inexpressible(Exception):
    pass


class Translation:
    def __init__(self, text: str, guardian: Guardian) -> None:
        self._guardian, self._joined = guardian, set[str]()
        query = parse(text)
        self._text = self._node(query.root, is_negated=False) or "id > 0"
        self._order = ORDERS[query.directives[0].values[0].text if query.directives else "latest"]
        self._repeats_rows = bool(self._joined) and " OR " in text

    def search(self, guardian: Guardian) -> QuerySet[Post]:
        posts = apply_search(guardian.posts(), self._text, _Schema).order_by(*self._order.order_by)
        return posts.distinct() if self._repeats_rows else posts

    def _node(self, node: Node, is_negated: bool) -> str:
        if isinstance(node, Term):
            return self._term(node.key, node.values[0].text, is_negated)
        if isinstance(node, Not):
            return self._node(node.child, not is_negated)
        operator = " and " if isinstance(node, And) != is_negated else " or "
        return operator.join(f"({self._node(child, is_negated)})" for child in node.children)

    def _term(self, key: str, value: str, is_negated: bool) -> str:
        if key in self._joined or key.endswith("keywords"):
            raise Inexpressible
        self._joined |= {key} & {"tag", "group"}
        if key == "category":
            tree = self._guardian.categories()
            ids = sorted(tree.with_descendants(tree.find(value))) or [0]
            return f"topic.category.id {'not in' if is_negated else 'in'} ({', '.join(map(str, ids))})"
        if key in _BY_NAME:
            is_hidden = key == "tag" and not self._guardian.tags().filter(name=value).exists()
            return f'{_BY_NAME[key]} {"!=" if is_negated else "="} "{"" if is_hidden else value}"'
        if key in ("after", "before"):
            operator = ">=" if (key == "after") != is_negated else "<"
            return f'created_at {operator} "{parse_date(value, NOW, UTC):%Y-%m-%d %H:%M}"'
        if key == "likes":
            return f"like_count {'<=' if is_negated else '>'} {value.removeprefix('>')}"
        positive, negative = _FIXED[f"{key}:{value}"]
        return negative if is_negated else positive
