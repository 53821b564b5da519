"""The filter by tag."""

from collections.abc import Iterable
from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet

from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import Tagged
from postsfilter.extensions.filter import Context, ids_by_name, names_near, names_starting, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import BadValue, limits
from postsfilter.language.names import fold
from postsfilter.models import Tag, TagSynonym
from postsfilter.permissions.guardian import Guardian


def find_tags(names: Iterable[str], guardian: Guardian) -> dict[str, set[int]]:
    """The ids that each name or synonym stands for, among the tags that the actor may put on a topic."""
    return _find_among(Tag.objects.filter(guardian.access.usable_tag_rule()), names)


def _find_among(tags: QuerySet[Tag], names: Iterable[str]) -> dict[str, set[int]]:
    found = ids_by_name(tags, names)
    if unknown := {fold(name) for name, ids in found.items() if not ids}:
        synonyms = TagSynonym.objects.filter(Exists(tags.filter(pk=OuterRef("tag_id"))), key__in=unknown)
        targets = dict(synonyms.values_list("key", "tag_id"))
        found |= {name: {targets[fold(name)]} for name in found if fold(name) in targets}
    return found


def tag(names: list[str], context: Context) -> Tagged:
    parts = {name: _all_of_parts(name) for name in names if name != "*"}
    if sum(map(len, parts.values())) > limits.MAX_VALUES:
        raise BadValue(limits.TOO_MANY_VALUES)
    visible = context.guardian.tags()
    found = _find_among(visible, [*parts, *(part for each in parts.values() for part in each)])
    any_of: set[int] = set()
    all_of = []
    for name in parts:
        needed = [name] if found[name] else parts[name]
        unknown = [part for part in needed if not found[part]]
        for part in unknown:
            context.warn_unknown("tag", part, partial(names_near, visible, part))
        if len(needed) == 1:
            any_of |= found[name]
        elif not unknown:
            all_of.append(frozenset(min(found[part]) for part in needed))
    context.depends_on("tag", any_of.union(*all_of))
    if "*" in names:
        return Tagged(Q(tag__in=context.guardian.shown_tags()))
    return Tagged(in_ids("tag_id", any_of), tuple(dict.fromkeys(all_of)))


def describe_tags(names: list[str], context: Context) -> str:
    if "*" in names:
        return "with any tag"
    found = _find_among(context.guardian.tags(), names)
    return f"tagged {one_of(name if found[name] else ' and '.join(_all_of_parts(name)) for name in names)}"


def _all_of_parts(name: str) -> list[str]:
    """`a+b` is a and b. A plus that no name follows belongs to the name before it: `c+++bug`."""
    parts: list[str] = []
    for piece in name.split("+"):
        if piece.strip() or not parts:
            parts.append(piece.strip())
        else:
            parts[-1] += "+"
    return parts if all(parts) and len(parts) > 1 else [name]


def register(registry: Registry) -> None:
    registry.add_filter(
        "tag",
        tag,
        aliases=["tags"],
        value_type="tag",
        description="Posts in topics with any of these tags. a+b needs both, and * is any tag.",
        examples=["tag:bug,regression", "tag:bug+urgent", "-tag:*"],
        describe=describe_tags,
        suggest=lambda prefix, guardian: names_starting(guardian.tags(), prefix),
    )
