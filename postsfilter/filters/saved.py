"""The filter that stands for a saved one."""

from postsfilter.extensions.filter import Context, Expansion, names_near, names_starting, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import BadValue
from postsfilter.language.names import closest_match, fold
from postsfilter.language.problems import quote


def saved(names: list[str], context: Context) -> list[Expansion]:
    usable, actor = context.guardian.saved_filters(), context.guardian.member
    if context.within_shared:
        # Else a reader's private filter could change what a shared one means.
        usable = usable.filter(shared=True)
    # The actor's own come last, and so take the place of a shared one with the same name.
    rows = sorted(
        usable.filter(key__in=map(fold, names)),
        key=lambda row: actor is not None and row.owner_id == actor.pk,
    )
    by_key = {row.key: Expansion(row.name, row.query, row.shared) for row in rows}
    kind = "shared" if context.within_shared else "saved"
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
