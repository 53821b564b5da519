"""The controls beside the query box. They show the query's own terms, and change them in its tree."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from postsfilter.filters.states import POST_TYPES, STATUSES
from postsfilter.guardian import Guardian
from postsfilter.language import Query, term
from postsfilter.language.tree import Term, conjoin, conjuncts
from postsfilter.orders import ORDERS
from postsfilter.registry import registry

_LABELS = {
    "keywords": "Keyword or phrase",
    "category": "Category",
    "tag": "Tag",
    "username": "Author",
    "status": "Topic status",
    "post_type": "Post type",
    "after": "From",
    "before": "Before",
    "order": "Order",
}
_TAKE_LISTS = ("keywords", "tag", "username")
_PLACEHOLDERS = {"after": "e.g. 7 days ago", "before": "e.g. 2026-05-03"}
_CHOICE_LABELS = {"noreplies": "No replies", "single_user": "One participant", "regular": "Not a whisper"}


@dataclass(frozen=True)
class Control:
    key: str
    label: str
    value: str
    # What the query says, where `value` has not been applied yet.
    applied: str
    # None for a text box.
    choices: list[tuple[str, str]] | None
    placeholder: str

    @property
    def is_date(self) -> bool:
        return self.key in _PLACEHOLDERS


def controls(query: Query, guardian: Guardian, pending: Mapping[str, str]) -> list[Control]:
    tree = guardian.categories()
    categories = [(tree.reference(row), tree.full_name(row)) for row in tree if not row.deleted]
    choices = {
        "category": [("", "Any"), *sorted(categories, key=lambda choice: choice[1].casefold())],
        "status": [("", "Any"), *map(_choice, STATUSES)],
        "post_type": [("", "Any"), *(_choice(name) for name in POST_TYPES if name != "all")],
        "order": [("" if name == "latest" else name, order.label.capitalize()) for name, order in ORDERS.items()],
    }
    shown = []
    for key, label in _LABELS.items():
        value = found.values[0].text if (found := _term_of(key, query, guardian)) else ""
        value = "" if (key, value) == ("order", "latest") else value
        if key in choices and value not in dict(choices[key]):
            choices[key].append((value, value))
        if key != "category" or len(choices[key]) > 1:
            shown.append(
                Control(key, label, pending.get(key, value), value, choices.get(key), _PLACEHOLDERS.get(key, ""))
            )
    return shown


def changed_controls(form: Mapping[str, object]) -> dict[str, str]:
    """Only those that were touched: the others must not undo what was typed in the query box."""
    values = {key: str(form.get(f"set_{key}", "")).strip() for key in _LABELS}
    return {key: value for key, value in values.items() if value != str(form.get(f"was_{key}", "")).strip()}


def apply_controls(query: Query, changes: Mapping[str, str], guardian: Guardian) -> Query:
    for key, value in changes.items():
        replaced = _term_of(key, query, guardian)
        query = replace(
            query,
            root=conjoin(part for part in conjuncts(query.root) if part is not replaced),
            directives=tuple(directive for directive in query.directives if directive.key != key),
        )
        values = [each.strip() for each in value.split(",") if each.strip()] if key in _TAKE_LISTS else [value]
        query &= term(key, *values) if value and values else Query()
    return query


def _term_of(key: str, query: Query, guardian: Guardian) -> Term | None:
    """The term that a control stands for: the last of its key that is ANDed and has one plain value."""
    known = registry.find_filter(key, guardian)
    terms = (part for part in reversed((*conjuncts(query.root), *query.directives)) if isinstance(part, Term))
    plain = (each for each in terms if len(each.values) == 1 and not each.values[0].exact)
    return next((each for each in plain if each.key in (known.keys if known else [key])), None)


def _choice(name: str) -> tuple[str, str]:
    return name, _CHOICE_LABELS.get(name, name.capitalize())
