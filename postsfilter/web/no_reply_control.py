"""The explorer's control "No reply from", which stands for `-topic_has:(username:… post_type:reply)`.

It lets someone say who their staff are on a forum that has no group for them.
"""

from postsfilter.extensions.registry import registry
from postsfilter.language import Query, any_of, term
from postsfilter.language.parser import split_values
from postsfilter.language.tree import Node, Not, Or, Term, conjuncts
from postsfilter.permissions.guardian import Guardian

KEY = "no_reply_from"


def build_term(text: str, guardian: Guardian) -> Query:
    """A name is a group's if the actor sees such a group, and else a member's."""
    names = [name.removeprefix("@") for name in split_values(text)]
    if not names:
        return Query()
    groups = set(guardian.groups().values_list("key", flat=True))
    by_key = {
        "group": [name for name in names if name.lower() in groups],
        "username": [name for name in names if name.lower() not in groups],
    }
    authors = any_of(term(key, *values) for key, values in by_key.items() if values)
    return ~term(registry.built_in_key("topic_has"), authors & term("post_type", "reply"))


def find_terms(query: Query, guardian: Guardian) -> dict[Node, str]:
    """The top-level terms that the control would write back unchanged, each with its names."""
    texts = {part: ", ".join(_list_names(part)) for part in conjuncts(query.root)}
    return {part: text for part, text in texts.items() if text and build_term(text, guardian).root == part}


def _list_names(node: Node) -> list[str]:
    if not (isinstance(node, Not) and isinstance(node.child, Term) and node.child.subquery):
        return []
    authors = conjuncts(node.child.subquery)[0]
    terms = authors.children if isinstance(authors, Or) else (authors,)
    return [value.text for each in terms if isinstance(each, Term) for value in each.values]
