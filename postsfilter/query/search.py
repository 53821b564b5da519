"""`parse_search`: plain words, alone or among terms, as a query. The explorer, the API and MCP all use it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from postsfilter.extensions.registry import registry
from postsfilter.language import UNSTORABLE_CHARACTERS, Problem, Query, all_of, limits, parse, term
from postsfilter.language.query import without_origins
from postsfilter.language.tree import DIRECTIVES
from postsfilter.permissions.guardian import Guardian
from postsfilter.query import hints
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.search_text import Token, split_search
from postsfilter.query.stop_words import stop_words
from postsfilter.text import meaning
from postsfilter.text.analyser import MAX_PHRASE_WORDS, MAX_WORD_CHARACTERS, UNSPACED_SCRIPTS, split_words

# A model reads no further than this.
_MAX_ABOUT_CHARACTERS = 1_000
_MAX_NAMES = 20

_URL = re.compile(r"[a-z][a-z0-9+.-]{0,30}://|www\.", re.IGNORECASE)
_SEPARATORS = re.compile(r"[,;!?=|\"“”<>\[\]{}。—…]+|\*+(?=.)")
_OUTER_PUNCTUATION = "\"'`‘’“”«».,;:!?-_/\\<>[]"
_UNSPACED_RUN = regex.compile(rf"((?:{UNSPACED_SCRIPTS}\p{{M}}*)+)")
_LETTERS = regex.compile(r"\P{M}\p{M}*")
_HIRAGANA = regex.compile(r"\p{Hiragana}+")
# One minus and then two letters, so that --force, -v and -1 are searched for.
_EXCLUSION = re.compile(r"-(?:[^\W\d_]\w|[^\x00-\x7f])")


@dataclass
class _Words:
    # A post needs one word from each list. AND starts a new list.
    alternatives: list[list[str]] = field(default_factory=lambda: [[]])
    phrases: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    # The words as they were typed, apart from the excluded.
    typed: list[str] = field(default_factory=list)


def parse_search(text: str, guardian: Guardian | None = None, within: Query | None = None) -> Query:
    """Read a search. A text without plain words means what `parse` makes of it. Like `parse`, this never raises.

    `within` is ANDed with the search, and its order wins. Errors then have no position in `text`.
    """
    guardian = (guardian or Guardian()).snapshot()
    words, terms = _split(text, guardian)
    if within is not None and within != Query():
        problems = tuple(Problem(each.message, each.fragment, suggestion=each.suggestion) for each in terms.problems)
        terms = without_origins(Query(terms.root, terms.directives, problems)) & within
    wanted = _build_wanted(words, guardian.access.forum.index_language)
    excluded = [~term("keywords", *words.excluded)] if words.excluded else []
    has_order = any(directive.key == "order" for directive in terms.directives)
    order = [term("order", registry.built_in_order("relevance"))] if wanted and not has_order else []
    return all_of([*wanted, *excluded, terms, *order])


def find_keywords(text: str, language: str) -> list[str]:
    """The words worth searching for in a text that nobody typed as a search, so that nothing in it is syntax."""
    words = re.sub(r"[*()]", " ", UNSTORABLE_CHARACTERS.sub(" ", text)).split()
    return _drop_useless([keyword for word in words for keyword in _split_word(word)], language)


def _split(text: str, guardian: Guardian) -> tuple[_Words, Query]:
    if len(text) > limits.MAX_CHARACTERS or UNSTORABLE_CHARACTERS.search(text):
        return _Words(), parse(text)
    keys = {key for filter_ in registry.enabled_filters(guardian) for key in filter_.keys}
    remainder, tokens = split_search(text, {*keys, *DIRECTIVES})
    if remainder.strip() and all(token.is_operator for token in tokens):
        return _Words(), parse(text)
    names = {}
    for token in [token for token in tokens if token.text.lstrip("-").startswith(("@", "#"))][:_MAX_NAMES]:
        if name := _read_name(token.text, guardian):
            names[token.start] = name
    words = _read_words([token for token in tokens if token.start not in names])
    if not (names or words.typed or words.excluded):
        # Only punctuation is left, and to drop that would match every post.
        return _Words(), parse(text)
    return words, all_of([*names.values(), parse(remainder)])


def _read_name(word: str, guardian: Guardian) -> Query | None:
    """As in Discourse, @name is an author, and #name a category or a tag, if the actor sees one of that name."""
    suggestion = hints.for_bare_word(Problem("", word), guardian).suggestion
    if suggestion is None:
        return None
    named = PostsFilter(suggestion, guardian)
    return None if named.errors or named.warnings else without_origins(named.query)


def _read_words(tokens: list[Token]) -> _Words:
    words = _Words()
    is_negated = False
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        # Capitals make an operator, unless the next word has them too, as in NOT NULL.
        if token.text in ("AND", "NOT") and following and not following.text.isupper():
            is_negated = token.text == "NOT"
            if not is_negated:
                words.alternatives.append([])
            continue
        has_minus = token.text.startswith("-") if token.kind == "phrase" else bool(_EXCLUSION.match(token.text))
        text = token.text.removeprefix("-")[1:-1] if token.kind == "phrase" else token.text
        if is_negated or has_minus:
            words.excluded += _as_phrases(text)
        elif split_words(text):
            words.typed.append(text)
            if token.kind == "phrase":
                words.phrases += _as_phrases(text)
            else:
                words.alternatives[-1] += _split_word(text)
        is_negated = False
    return words


def _as_phrases(text: str) -> list[str]:
    """The text as one keyword, if it has a word. A star stays only where it makes a prefix."""
    phrase = re.sub(r"\*+(?=.)|(?<!\w)\*", " ", " ".join(text.split())).strip(_OUTER_PUNCTUATION + " ")
    return [phrase] if split_words(phrase) else []


def _split_word(text: str) -> Iterator[str]:
    """Yield the keywords in text without spaces. multi-agent, main.py and a URL are each one."""
    if text.startswith("*"):
        # Markdown's emphasis, whose closing star is no wildcard.
        text = text.replace("*", " ")
    for piece in [text] if _URL.match(text.lstrip(_OUTER_PUNCTUATION)) else _SEPARATORS.split(text):
        for index, run in enumerate(_UNSPACED_RUN.split(piece)):
            yield from _pair_letters(run) if index % 2 else _as_phrases(run)


def _pair_letters(run: str) -> list[str]:
    """Nothing marks the words in Chinese or Japanese, so search for each pair of neighbouring characters."""
    letters = _LETTERS.findall(run)
    pairs = ["".join(letters[start : start + 2]) for start in range(max(len(letters) - 1, 1))]
    # Hiragana between other characters is mostly particles and endings.
    return [pair for pair in [each for each in pairs if not _HIRAGANA.fullmatch(each)] or pairs if split_words(pair)]


def _build_wanted(words: _Words, language: str) -> list[Query]:
    lists = [kept for keywords in words.alternatives if (kept := _drop_useless(keywords, language))]
    wanted = [term("keywords", *keywords) for keywords in lists]
    if len(wanted) == 1 and meaning.is_available():
        wanted[0] |= term(registry.built_in_key("about"), " ".join(words.typed)[:_MAX_ABOUT_CHARACTERS])
    if words.typed and not (wanted or words.phrases):
        # Stop words alone, as in "to be or not to be", mean something only as a phrase.
        return [term("keywords", *_as_phrases(" ".join(words.typed)))]
    return [*wanted, *(term("keywords", phrase) for phrase in dict.fromkeys(words.phrases))]


def _drop_useless(keywords: list[str], language: str) -> list[str]:
    """Drop repeats, stop words, and what is too long to be in the index."""
    kept: dict[tuple[str, ...], str] = {}
    for keyword in keywords:
        parts = split_words(keyword)
        is_prefix = keyword.endswith("*")
        is_indexed = len(parts) <= MAX_PHRASE_WORDS and max(map(len, parts)) <= MAX_WORD_CHARACTERS
        if is_indexed and (is_prefix or " ".join(parts) not in stop_words(language)):
            kept.setdefault((*parts, "*" if is_prefix else ""), keyword)
    return list(kept.values())
