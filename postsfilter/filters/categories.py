"""The `category:` filter."""

from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import InOneCategory, OnTopicColumns
from postsfilter.extensions.filter import MAX_SUGGESTIONS, Context, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import fold
from postsfilter.permissions.guardian import Guardian


def category(names: list[str], context: Context) -> OnTopicColumns:
    tree = context.guardian.categories()

    def known_names() -> list[str]:
        return [name for row in tree if not row.deleted for name in (tree.path(row), row.name, row.slug)]

    category_ids: set[int] = set()
    for name, value in zip(names, context.term.values, strict=True):
        named_ids = tree.find(name)
        category_ids |= named_ids if value.exact else tree.with_descendants(named_ids)
        if not named_ids:
            context.warn_unknown("category", name, known_names)
    test = in_ids("category_id", category_ids)
    return InOneCategory(test) if len(category_ids) == 1 else OnTopicColumns(test)


def describe_categories(names: list[str], context: Context) -> str:
    tree = context.guardian.categories()
    phrases = []
    for name, value in zip(names, context.term.values, strict=True):
        for category_id in sorted(named_ids := tree.find(name)):
            phrase = tree.full_name(tree.by_id[category_id])
            if len(tree.with_descendants([category_id])) > 1:
                phrase += " itself" if value.exact else " (with its subcategories)"
            phrases.append(phrase)
        if not named_ids:
            phrases.append(name)
    return f"in {one_of(phrases)}"


def suggest_categories(prefix: str, guardian: Guardian) -> list[str]:
    tree = guardian.categories()
    prefix = fold(prefix)
    paths = [
        tree.path(row)
        for row in tree
        if not row.deleted and any(fold(name).startswith(prefix) for name in (row.slug, row.name, tree.path(row)))
    ]
    return sorted(paths)[:MAX_SUGGESTIONS]


def register(registry: Registry) -> None:
    registry.add_filter(
        "category",
        category,
        aliases=["categories"],
        value_type="category",
        description="Posts in these categories or below them, by slug, name, id or path. = leaves out those below.",
        examples=["category:support", "category:support/bugs", "category:=support"],
        suggest=suggest_categories,
        describe=describe_categories,
        accepts_exact=True,
    )
