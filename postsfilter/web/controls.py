"""The controls beside the query box. Each shows every ANDed term of its key, and replaces them all in the tree."""

from collections.abc import Mapping
from dataclasses import dataclass

from postsfilter.extensions.orders import ORDERS
from postsfilter.extensions.registry import registry
from postsfilter.filters.states import POST_TYPES, STATUSES
from postsfilter.language import Query, parse, term
from postsfilter.language.parser import split_values
from postsfilter.language.printer import print_node
from postsfilter.language.tree import Term, Value, conjoin, conjuncts
from postsfilter.permissions.categories import CategoryTree
from postsfilter.permissions.guardian import Guardian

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
_DATE_PLACEHOLDERS = {"after": "e.g. 7 days ago", "before": "e.g. 2026-05-03"}
_CHOICE_LABELS = {"noreplies": "No replies", "single_user": "One participant", "regular": "Not a whisper"}


@dataclass(frozen=True)
class Control:
    key: str
    label: str
    value: str
    # What the query says, where `value` has not been applied yet.
    applied: str
    # Labels by value. None for a text box.
    choices: dict[str, str] | None

    @property
    def date_placeholder(self) -> str | None:
        return _DATE_PLACEHOLDERS.get(self.key)


def controls(query: Query, guardian: Guardian, pending: Mapping[str, str]) -> list[Control]:
    tree = guardian.categories()
    choices = _choices(tree)
    shown = []
    for key, label in _LABELS.items():
        terms = _terms_of(key, query, guardian)
        if key in choices:
            terms = [Term(key, tuple(_as_offered(key, value, tree) for value in each.values)) for each in terms]
        value = _as_text(key, terms, guardian)
        if key in choices and value not in choices[key]:
            choices[key][value] = _label_of(terms, choices[key])
        if key != "category" or len(choices[key]) > 1:
            shown.append(Control(key, label, pending.get(key, value), value, choices.get(key)))
    return shown


def changed_controls(form: Mapping[str, object]) -> dict[str, str]:
    """Only those that were touched: the others must not undo what was typed in the query box."""
    values = {key: str(form.get(f"set_{key}", "")).strip() for key in _LABELS}
    return {key: value for key, value in values.items() if value != str(form.get(f"was_{key}", "")).strip()}


def apply_controls(query: Query, changes: Mapping[str, str], guardian: Guardian) -> Query:
    for key, text in changes.items():
        replaced = _terms_of(key, query, guardian)
        root = conjoin(part for part in conjuncts(query.root) if part not in replaced)
        query = Query(root, tuple(each for each in query.directives if each.key != key), query.problems)
        query &= _read(key, text, guardian)
    return query


def _choices(tree: CategoryTree) -> dict[str, dict[str, str]]:
    categories = {tree.reference(row): tree.full_name(row) for row in tree if not row.deleted}
    return {
        "category": {"": "Any", **dict(sorted(categories.items(), key=lambda choice: choice[1].casefold()))},
        "status": {"": "Any", **{name: _choice_label(name) for name in STATUSES}},
        "post_type": {"": "Any", **{name: _choice_label(name) for name in POST_TYPES if name != "all"}},
        "order": {"" if name == "latest" else name: order.label.capitalize() for name, order in ORDERS.items()},
    }


def _choice_label(name: str) -> str:
    return _CHOICE_LABELS.get(name, name.capitalize())


def _terms_of(key: str, query: Query, guardian: Guardian) -> list[Term]:
    if key == "order":
        # The last one wins.
        return [each for each in query.directives if each.key == key][-1:]
    known = registry.find_filter(key, guardian)
    keys = known.keys if known else [key]
    return [part for part in conjuncts(query.root) if isinstance(part, Term) and part.key in keys]


def _as_offered(key: str, value: Value, tree: CategoryTree) -> Value:
    """The value as its select spells it."""
    if key != "category":
        return Value(value.text.lower(), value.exact)
    found = [tree.by_id[category_id] for category_id in tree.find(value.text)]
    if len(found) != 1:
        return value
    return Value(tree.reference(found[0]), value.exact and len(tree.with_descendants([found[0].id])) > 1)


def _as_text(key: str, terms: list[Term], guardian: Guardian) -> str:
    """The bare values where they read back as these terms, and else the terms as a query writes them."""
    bare = ", ".join(value.text for each in terms for value in each.values)
    read_back = _terms_of(key, _read(key, bare, guardian), guardian)
    if [each.values for each in read_back] == [each.values for each in terms]:
        return "" if (key, bare) == ("order", "latest") else bare
    return " ".join(map(print_node, terms))


def _read(key: str, text: str, guardian: Guardian) -> Query:
    """A control holds values or, as `_as_text` writes them, whole terms of its own key."""
    typed = parse(text)
    own_terms = _terms_of(key, typed, guardian)
    if not (typed.problems or typed.directives) and own_terms == list(conjuncts(typed.root)):
        return typed
    values = split_values(text) if key in _TAKE_LISTS else [text]
    return term(key, *values) if values else Query()


def _label_of(terms: list[Term], labels: Mapping[str, str]) -> str:
    """For a select that none of its own choices describes: "Support or Ideas"."""

    def label(value: Value) -> str:
        name = labels.get(value.text, value.text)
        return f"{name} itself" if value.exact else name

    return " and ".join(" or ".join(map(label, each.values)) for each in terms)
