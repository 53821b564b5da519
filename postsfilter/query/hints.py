"""Hints for what people bring from Discourse: its search and /filter keys, @names, #names and addresses."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from postsfilter.extensions.filter import ids_by_name
from postsfilter.extensions.registry import registry
from postsfilter.language import BadValue, Problem
from postsfilter.language.names import fold
from postsfilter.language.numbers import parse_integer
from postsfilter.language.printer import print_node, print_values, split_term
from postsfilter.language.problems import quote
from postsfilter.language.punctuation import with_plain_punctuation
from postsfilter.language.tree import Term, Value
from postsfilter.permissions.guardian import Guardian


def _replies(operator: str) -> Callable[[str], str]:
    """Discourse counts a topic's first post among its posts."""
    return lambda posts: f"topic_replies:{operator}{parse_integer(posts, minimum=1) - 1}"


def _first_post_likes(operator: str) -> Callable[[str], str]:
    return lambda likes: f"likes:{operator}{parse_integer(likes)} post_type:first"


# A key or a whole term of Discourse's, and how it is written here: as another key, as terms with {} for the values,
# or by a function of the values. None means that nothing here means the same. /filter lists topics, so where it
# speaks of a topic's author or likes, its first post stands for the topic.
DISCOURSE_TERMS: dict[str, str | Callable[[str], str] | None] = {
    # Search
    "user": "username:",
    "created": "username:{} post_type:first",
    "in:posted": "username:@me",
    **dict.fromkeys(("in:created", "in:mine"), "username:@me post_type:first"),
    "in:first": "post_type:first",
    "in:replies": "post_type:reply",
    "in:regular": "post_type:regular",
    **dict.fromkeys(("in:whisper", "in:whispers"), "post_type:whisper"),
    "in:tagged": "tag:*",
    "in:untagged": "-tag:*",
    "posts_count": _replies(""),
    **dict.fromkeys(("min_posts", "min_post_count"), _replies(">=")),
    "max_posts": _replies("<="),
    **dict.fromkeys(("in", "with", "badge", "filetype", "filetypes", "locale", "min_views", "max_views")),
    **dict.fromkeys(("group_messages", "personal_messages", "status:public", "order:views", "order:read")),
    # /filter
    "created-by": "username:{} post_type:first",
    "created-by-group": "group:{} post_type:first",
    "created-after": "topic_after:",
    "created-before": "topic_before:",
    "posts-min": _replies(">="),
    "posts-max": _replies("<="),
    "likes-op-min": _first_post_likes(">="),
    "likes-op-max": _first_post_likes("<="),
    "posters-max:1": "status:single_user",
    "posters-min:2": "-status:single_user",
    "order:created": "order:latest_topic",
    "order:created-asc": "order:oldest_topic",
    **dict.fromkeys(("activity-after", "activity-before", "latest-post-after", "latest-post-before")),
    **dict.fromkeys(("likes-min", "likes-max", "posters-min", "posters-max", "views-min", "views-max")),
    **dict.fromkeys(("bookmarked-after", "bookmarked-before", "tag_group", "users", "status:deleted")),
    **dict.fromkeys(
        f"order:{name}{direction}"
        for name in ("activity", "category", "hot", "latest-post", "likes-op", "posters", "title", "views")
        for direction in ("", "-asc")
    ),
    "order:likes-asc": None,
}

_ID = "[0-9]{1,18}"
# A slug is never a number, so /t/45/3 is the third post of topic 45.
_ADDRESS = re.compile(
    r"[^\s?#]*?/"
    rf"(?:t/(?:(?![0-9]+/)[^/?#]+/)?(?P<topic>{_ID})(?:/(?P<number>{_ID})|/last)?|p/(?P<post>{_ID})(?:/{_ID})?)"
    r"/?(?:[?#].*)?"
)
_URL = re.compile(r"https?://.+", re.IGNORECASE)
_NAME = re.compile(r"(?P<sign>[@#])(?P<exact>=)?(?P<name>\w[^,]*?)(?:::(?P<kind>category|tag))?,?")


class Hint(NamedTuple):
    message: str
    suggestion: str | None


def for_bare_word(problem: Problem, guardian: Guardian) -> Problem:
    """The parser offers every bare word as a keyword. A name or an address means something else."""
    typed = with_plain_punctuation(problem.fragment)
    word = typed.removeprefix("-")
    meant = _named(word, guardian) or _addressed(word, guardian)
    return replace(problem, suggestion=typed.removesuffix(word) + meant) if meant else problem


def for_term(term: Term, guardian: Guardian, is_operand: bool) -> Hint | None:
    """For a term that was refused. `is_operand` says that several terms in its place would need parentheses."""
    typed = term.origin.fragment if term.origin else print_node(term)
    prefix, key, values = split_term(typed)
    sign = "-" if (prefix.count("-") + prefix.count("exclude_")) % 2 else ""
    if _URL.fullmatch(address := f"{key}:{values}"):
        meant = _addressed(address, guardian) or print_node(Term("keywords", (Value(address),)))
        return Hint("An address is not a filter. A term is written key:value.", sign + meant)
    if term.key in ("topic", "topics", "post", "posts") and len(term.values) == 1:
        found = _addressed(term.values[0].text, guardian, whole_topic=term.key.startswith("topic"))
        return Hint(f"{term.key}: takes an id, not an address.", sign + found) if found else None
    return _translated(term, sign, guardian, is_operand)


def _translated(term: Term, sign: str, guardian: Guardian, is_operand: bool) -> Hint | None:
    values = print_values(term.values)
    whole = f"{term.key}:{values}"
    known = DISCOURSE_TERMS | registry.hints
    name = fold(whole) if fold(whole) in known else term.key
    if name not in known:
        return None
    subject, spelling = f"{quote(whole)} is written for Discourse", known[name]
    try:
        meant = spelling(values) if callable(spelling) else (spelling or "").format(values)
    except BadValue as error:
        return Hint(f"{subject}, and takes a count. {error}", None)
    keys = re.findall(r"(?:^| )-?(\w+):", spelling if isinstance(spelling, str) else meant)
    if not meant or not all(key == "order" or registry.find_filter(key, guardian) for key in keys):
        return Hint(f"{subject}, and nothing here means the same.", None)
    if meant == f"{keys[0]}:":
        return Hint(f"{subject}.", meant)
    if len(keys) > 1 and (sign or is_operand):
        meant = f"({meant})"
    return Hint(f"{subject}.", (sign + meant).removeprefix("--"))


def _named(word: str, guardian: Guardian) -> str | None:
    """As in Discourse, #name is a category or, where there is none, a tag. Hidden ones count as none."""
    match = _NAME.fullmatch(word)
    if not match:
        return None
    name, key = match["name"], match["kind"] or "category"
    if match["sign"] == "@":
        name, key = "@me" if fold(name) == "me" else name, "username"
    elif not match["kind"] and not guardian.categories().find(name) and ids_by_name(guardian.tags(), [name])[name]:
        key = "tag"
    return print_node(Term(key, (Value(name, exact=key == "category" and bool(match["exact"])),)))


def _addressed(address: str, guardian: Guardian, whole_topic: bool = False) -> str | None:
    match = _ADDRESS.fullmatch(address)
    if not match:
        return None
    if match["post"]:
        return f"post:{match['post']}"
    if match["number"] and not whole_topic:
        posts = guardian.posts().filter(topic_id=int(match["topic"]), number=int(match["number"]))
        if post_id := posts.values_list("id", flat=True).first():
            return f"post:{post_id}"
    return f"topic:{match['topic']}"
