"""The form controls beside the query box.

A control shows the top-level terms of one filter. Changing it replaces those terms in the query's tree.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from postsfilter.extensions.registry import registry
from postsfilter.filters.states import POST_TYPES, STATUSES
from postsfilter.language import Query, parse, term
from postsfilter.language.parser import split_values
from postsfilter.language.printer import print_node
from postsfilter.language.tree import Term, Value, conjoin, conjuncts
from postsfilter.permissions.categories import CategoryTree
from postsfilter.permissions.guardian import Guardian
from postsfilter.web import no_reply_control

_LABELS = {
    "keywords": "Keyword or phrase",
    "category": "Category",
    "tag": "Tag",
    "username": "Author",
    no_reply_control.KEY: "No reply from",
    "status": "Topic status",
    "post_type": "Post type",
    "after": "From",
    "before": "Before",
    "order": "Order",
}
_LIST_CONTROLS = ("keywords", "tag", "username")
_DATE_PLACEHOLDERS = {"after": "e.g. 7 days ago", "before": "e.g. 2026-05-03"}
_CHOICE_LABELS = {"noreplies": "No replies", "single_user": "One participant", "regular": "Not a whisper"}


@dataclass(frozen=True)
class Control:
    key: str
    label: str
    value: str
    # The value in the query. It differs from `value` while a change waits for the query to be valid.
    applied: str
    # Labels by value. None for a text box.
    choices: dict[str, str] | None

    @property
    def date_placeholder(self) -> str | None:
        return _DATE_PLACEHOLDERS.get(self.key)

    @property
    def placeholder(self) -> str:
        return "Members or groups" if self.key == no_reply_control.KEY else ""

    @property
    def suggestion_key(self) -> str:
        return "username" if self.key == no_reply_control.KEY else self.key


def build_controls(query: Query, guardian: Guardian, pending: Mapping[str, str]) -> list[Control]:
    tree = guardian.categories()
    choices = _choices(tree)
    controls = []
    for key, label in _LABELS.items():
        if key == no_reply_control.KEY:
            names = ", ".join(no_reply_control.find_terms(query, guardian).values())
            controls.append(Control(key, label, pending.get(key, names), names, None))
            continue
        terms = _find_terms(key, query, guardian)
        if key in choices:
            terms = [Term(key, tuple(_option_value(key, value, tree) for value in node.values)) for node in terms]
        value = _format_terms(key, terms, guardian)
        if key in choices and value not in choices[key]:
            choices[key][value] = _combined_label(terms, choices[key])
        if key != "category" or len(choices[key]) > 1:
            controls.append(Control(key, label, pending.get(key, value), value, choices.get(key)))
    return controls


def changed_controls(form: Mapping[str, object]) -> dict[str, str]:
    """The controls that the user changed. The others must not undo what was typed in the query box."""
    values = {key: str(form.get(f"set_{key}", "")).strip() for key in _LABELS}
    return {key: value for key, value in values.items() if value != str(form.get(f"was_{key}", "")).strip()}


def apply_controls(query: Query, changes: Mapping[str, str], guardian: Guardian) -> Query:
    for key, text in changes.items():
        is_no_reply = key == no_reply_control.KEY
        replaced = no_reply_control.find_terms(query, guardian) if is_no_reply else _find_terms(key, query, guardian)
        root = conjoin(part for part in conjuncts(query.root) if part not in replaced)
        query = Query(root, tuple(directive for directive in query.directives if directive.key != key), query.problems)
        query &= no_reply_control.build_term(text, guardian) if is_no_reply else _parse_control(key, text, guardian)
    return query


def _choices(tree: CategoryTree) -> dict[str, dict[str, str]]:
    categories = {tree.query_value(row): tree.full_name(row) for row in tree if not row.deleted}
    return {
        "category": {"": "Any", **dict(sorted(categories.items(), key=lambda choice: choice[1].casefold()))},
        "status": {"": "Any", **{name: _choice_label(name) for name in STATUSES}},
        "post_type": {"": "Any", **{name: _choice_label(name) for name in POST_TYPES if name != "all"}},
        "order": {
            "" if name == "latest" else name: order.label.capitalize() for name, order in registry.orders.items()
        },
    }


def _choice_label(name: str) -> str:
    return _CHOICE_LABELS.get(name, name.capitalize())


def _find_terms(key: str, query: Query, guardian: Guardian) -> list[Term]:
    if key == "order":
        # The last one wins.
        return [directive for directive in query.directives if directive.key == key][-1:]
    definition = registry.find_filter(key, guardian)
    keys = definition.keys if definition else [key]
    return [part for part in conjuncts(query.root) if isinstance(part, Term) and part.values and part.key in keys]


def _option_value(key: str, value: Value, tree: CategoryTree) -> Value:
    """The value, spelled as the matching <option> spells it."""
    if key != "category":
        return Value(value.text.lower(), value.exact)
    matches = [tree.by_id[category_id] for category_id in tree.find(value.text)]
    if len(matches) != 1:
        return value
    return Value(tree.query_value(matches[0]), value.exact and len(tree.with_descendants([matches[0].id])) > 1)


def _format_terms(key: str, terms: list[Term], guardian: Guardian) -> str:
    """A control's text: the bare values if they parse back to the same terms, else the terms in full."""
    bare = ", ".join(value.text for node in terms for value in node.values)
    read_back = _find_terms(key, _parse_control(key, bare, guardian), guardian)
    if [node.values for node in read_back] == [node.values for node in terms]:
        return "" if (key, bare) == ("order", "latest") else bare
    return " ".join(map(print_node, terms))


def _parse_control(key: str, text: str, guardian: Guardian) -> Query:
    """The reverse of `_format_terms`: a control holds either bare values or whole terms of its own filter."""
    typed = parse(text)
    own_terms = _find_terms(key, typed, guardian)
    if not (typed.problems or typed.directives) and own_terms == list(conjuncts(typed.root)):
        return typed
    values = split_values(text) if key in _LIST_CONTROLS else [text]
    return term(key, *values) if values else Query()


def _combined_label(terms: list[Term], labels: Mapping[str, str]) -> str:
    """The label of an extra <option>, for terms that no ordinary one matches: "Support or Ideas"."""

    def label(value: Value) -> str:
        name = labels.get(value.text, value.text)
        return f"{name} itself" if value.exact else name

    return " and ".join(" or ".join(map(label, node.values)) for node in terms)
