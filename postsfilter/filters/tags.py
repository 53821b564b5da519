"""The `tag:` filter."""

from collections.abc import Iterable
from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet

from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import Tagged
from postsfilter.extensions.filter import Context, ids_by_name, names_near, names_starting, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import BadValue, fold, limits
from postsfilter.models import Tag, TagSynonym
from postsfilter.permissions.guardian import Guardian


def find_tags(names: Iterable[str], guardian: Guardian) -> dict[str, set[int]]:
    """Map each name or synonym to tag ids, among the tags that the actor may put on a topic."""
    return _ids_by_name_or_synonym(Tag.objects.filter(guardian.access.usable_tag_rule()), names)


def _ids_by_name_or_synonym(tags: QuerySet[Tag], names: Iterable[str]) -> dict[str, set[int]]:
    tag_ids = ids_by_name(tags, names)
    if unknown := {fold(name) for name, ids in tag_ids.items() if not ids}:
        synonyms = TagSynonym.objects.filter(Exists(tags.filter(pk=OuterRef("tag_id"))), key__in=unknown)
        targets = dict(synonyms.values_list("key", "tag_id"))
        tag_ids |= {name: {targets[fold(name)]} for name in tag_ids if fold(name) in targets}
    return tag_ids


def tag(names: list[str], context: Context) -> Tagged:
    parts = {name: _split_on_plus(name) for name in names if name != "*"}
    if sum(map(len, parts.values())) > limits.MAX_VALUES:
        raise BadValue(limits.TOO_MANY_VALUES)
    visible = context.guardian.tags()
    tag_ids = _ids_by_name_or_synonym(visible, [*parts, *(part for name in parts for part in parts[name])])
    any_of: set[int] = set()
    all_of = []
    for name in parts:
        # A tag whose own name holds a plus wins over reading `a+b` as two tags.
        required = [name] if tag_ids[name] else parts[name]
        unknown = [part for part in required if not tag_ids[part]]
        for part in unknown:
            context.warn_unknown("tag", part, partial(names_near, visible, part))
        if len(required) == 1:
            any_of |= tag_ids[name]
        elif not unknown:
            all_of.append(frozenset(min(tag_ids[part]) for part in required))
    context.depends_on("tag", any_of.union(*all_of))
    if "*" in names:
        return Tagged(Q(tag__in=context.guardian.readable_tags()))
    return Tagged(in_ids("tag_id", any_of), tuple(dict.fromkeys(all_of)))


def describe_tags(names: list[str], context: Context) -> str:
    if "*" in names:
        return "with any tag"
    tag_ids = _ids_by_name_or_synonym(context.guardian.tags(), names)
    return f"tagged {one_of(name if tag_ids[name] else ' and '.join(_split_on_plus(name)) for name in names)}"


def _split_on_plus(name: str) -> list[str]:
    """Split `a+b` into its tags. A plus with no name after it is part of the name before it, as in `c+++bug`."""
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
