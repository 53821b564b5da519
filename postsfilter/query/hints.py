"""“Did you mean” hints for Discourse's syntax: its search and /filter keys, @names, #names and URLs."""

import re
from collections.abc import Callable
from dataclasses import replace

from postsfilter.extensions.filter import ids_by_name
from postsfilter.extensions.registry import registry
from postsfilter.language import BadValue, Problem, Term, Value, fold, quote
from postsfilter.language.numbers import parse_integer
from postsfilter.language.printer import print_node, print_values, split_term
from postsfilter.language.punctuation import normalise_punctuation
from postsfilter.permissions.guardian import Guardian


def _replies(operator: str) -> Callable[[str], str]:
    """Translate a count of posts into one of replies. Discourse's count includes the topic's first post."""
    return lambda posts: f"topic_replies:{operator}{parse_integer(posts, minimum=1) - 1}"


def _count(key: str, operator: str) -> Callable[[str], str]:
    return lambda number: f"{key}:{operator}{parse_integer(number)}"


def _first_post_likes(operator: str) -> Callable[[str], str]:
    return lambda likes: f"likes:{operator}{parse_integer(likes)} post_type:first"


# Maps a Discourse key or whole term to its translation: another key, terms with {} for the values, a function of the
# values, or None if there is no equivalent. /filter lists topics, so a topic's author is translated as that of
# its first post.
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
    "min_views": _count("topic_views", ">="),
    "max_views": _count("topic_views", "<="),
    "with:images": "has:image",
    **dict.fromkeys(("in", "with", "badge", "filetype", "filetypes", "locale")),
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
    **{
        f"{name}-{end}": _count(key, operator)
        for name, key in (("likes", "topic_likes"), ("posters", "participants"), ("views", "topic_views"))
        for end, operator in (("min", ">="), ("max", "<="))
    },
    "order:created": "order:latest_topic",
    "order:created-asc": "order:oldest_topic",
    **dict.fromkeys(("activity-after", "latest-post-after"), "topic_last:(after:{})"),
    **dict.fromkeys(("activity-before", "latest-post-before"), "topic_last:(before:{})"),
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
_TOPIC_OR_POST_URL = re.compile(
    r"[^\s?#]*?/"
    rf"(?:t/(?:(?![0-9]+/)[^/?#]+/)?(?P<topic>{_ID})(?:/(?P<number>{_ID})|/last)?|p/(?P<post>{_ID})(?:/{_ID})?)"
    r"/?(?:[?#].*)?"
)
_URL = re.compile(r"https?://.+", re.IGNORECASE)
_NAME = re.compile(r"(?P<sign>[@#])(?P<exact>=)?(?P<name>\w[^,]*?)(?:::(?P<kind>category|tag))?,?")


def for_bare_word(problem: Problem, guardian: Guardian) -> Problem:
    """The parser suggests `keywords:` for any bare word. Suggest a better term for an @name, a #name or a URL."""
    typed = normalise_punctuation(problem.fragment)
    word = typed.removeprefix("-")
    suggestion = _translate_name(word, guardian) or _translate_url(word, guardian)
    return replace(problem, suggestion=typed.removesuffix(word) + suggestion) if suggestion else problem


def for_term(term: Term, guardian: Guardian, is_operand: bool) -> Problem | None:
    """Find a hint for an invalid term. With `is_operand`, a suggestion of several terms is put in parentheses."""
    if term.subquery is not None:
        return None
    typed = term.origin.fragment if term.origin else print_node(term)
    prefix, key, values = split_term(typed)
    sign = "-" if (prefix.count("-") + prefix.count("exclude_")) % 2 else ""
    if _URL.fullmatch(url := f"{key}:{values}"):
        suggestion = _translate_url(url, guardian) or print_node(Term("keywords", (Value(url),)))
        return Problem("An address is not a filter. A term is written key:value.", suggestion=sign + suggestion)
    if term.key in ("topic", "topics", "post", "posts") and len(term.values) == 1:
        id_term = _translate_url(term.values[0].text, guardian, whole_topic=term.key.startswith("topic"))
        return Problem(f"{term.key}: takes an id, not an address.", suggestion=sign + id_term) if id_term else None
    return _translate_term(term, sign, guardian, is_operand)


def _translate_term(term: Term, sign: str, guardian: Guardian, is_operand: bool) -> Problem | None:
    values = print_values(term.values)
    term_text = f"{term.key}:{values}"
    translations = DISCOURSE_TERMS | registry.hints
    name = fold(term_text) if fold(term_text) in translations else term.key
    if name not in translations:
        return None
    subject = f"{quote(term_text)} is written for Discourse"
    if fold(term_text) == "in:title" and "in:title" not in translations:
        return Problem(f"{subject}. Write {registry.built_in_key('title')}: before each word instead.")
    translation = translations[name]
    try:
        suggestion = translation(values) if callable(translation) else (translation or "").format(values)
    except BadValue as error:
        return Problem(f"{subject}, and takes a count. {error}")
    keys = re.findall(r"(?:^| )-?(\w+):", translation if isinstance(translation, str) else suggestion)
    if not suggestion or not all(key == "order" or registry.find_filter(key, guardian) for key in keys):
        return Problem(f"{subject}, and nothing here means the same.")
    if name not in registry.hints and keys[0] in registry.yielded_keys:
        suggestion = suggestion.replace(keys[0], registry.yielded_keys[keys[0]], 1)
    if suggestion == f"{keys[0]}:":
        return Problem(f"{subject}.", suggestion=suggestion)
    if len(keys) > 1 and (sign or is_operand):
        suggestion = f"({suggestion})"
    return Problem(f"{subject}.", suggestion=(sign + suggestion).removeprefix("--"))


def _translate_name(word: str, guardian: Guardian) -> str | None:
    """As in Discourse, #name is a category, or else a tag. One that the actor cannot see is ignored."""
    match = _NAME.fullmatch(word)
    if not match:
        return None
    name = match["name"]
    if match["sign"] == "@":
        return print_node(Term("username", (Value("@me" if fold(name) == "me" else name),)))
    key = match["kind"] or "category"
    if not match["kind"] and not guardian.categories().find(name) and ids_by_name(guardian.tags(), [name])[name]:
        key = "tag"
    return print_node(Term(key, (Value(name, exact=key == "category" and bool(match["exact"])),)))


def _translate_url(url: str, guardian: Guardian, whole_topic: bool = False) -> str | None:
    match = _TOPIC_OR_POST_URL.fullmatch(url)
    if not match:
        return None
    if match["post"]:
        return f"post:{match['post']}"
    if match["number"] and not whole_topic:
        posts = guardian.posts().filter(topic_id=int(match["topic"]), number=int(match["number"]))
        if post_id := posts.values_list("id", flat=True).first():
            return f"post:{post_id}"
    return f"topic:{match['topic']}"
