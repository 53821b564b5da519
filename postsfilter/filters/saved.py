"""The `saved:` filter, which stands for the query of a saved filter."""

from postsfilter.extensions.filter import Context, names_near, names_starting, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import BadValue, closest_match, fold, quote
from postsfilter.models import SavedFilter


def saved(names: list[str], context: Context) -> list[SavedFilter]:
    usable = context.guardian.saved_filters()
    actor = context.guardian.member
    if context.in_shared_filter:
        # Otherwise a reader's private filter could change what a shared one means.
        usable = usable.filter(shared=True)
    rows = usable.filter(key__in=map(fold, names))
    # The actor's own filter wins over a shared one with the same name.
    by_key = {row.key: row for row in rows} | {row.key: row for row in rows if actor and row.owner_id == actor.pk}
    kind = "shared" if context.in_shared_filter else "saved"
    for name in names:
        if fold(name) not in by_key:
            raise BadValue(f"No {kind} filter is called {quote(name)}.", closest_match(name, names_near(usable, name)))
    return [by_key[key] for key in dict.fromkeys(map(fold, names))]


def register(registry: Registry) -> None:
    registry.add_filter(
        "saved",
        saved,
        label="Saved filter",
        value_type="saved_filter",
        description="Posts that a saved filter matches. Its order and limit are left out.",
        describe=lambda names, _: f"matching the saved filter {one_of(map(quote, names))}",
        examples=["saved:triage"],
        suggest=lambda prefix, guardian: names_starting(guardian.saved_filters(), prefix),
    )
