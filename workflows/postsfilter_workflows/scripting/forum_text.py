"""Telling the forum's titles, names and excerpts from the Markdown in a run's items."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.functional import cached_property

from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import read_items
from postsfilter_workflows.scripting import escaping

_FORUM_NODES = ("action:post", "action:create_post", "action:topic", "trigger:post_created")
_MARKUP_FIELDS = ("raw", "cooked")
# The site writes these itself.
_OWN_FIELDS = ("post_url", "url", "created_at", "updated_at", "delivered_to")
# Merge numbers a repeated field.
_FIELD_NUMBER = re.compile(r"_[0-9]+$")
_ADDRESS = re.compile(r"https?://[^\s<>()\[\]\\`*\"'|]+", re.IGNORECASE)
# A shorter text, such as "**", is more likely a node's own markup than a quotation.
_SHORTEST_QUOTATION = 4


@dataclass
class _Origins:
    """Long texts are kept as hashes, as a list's posts may have many megabytes."""

    # Titles, names and excerpts that Markdown would misread, by their folded form.
    plain: dict[str, str] = field(default_factory=dict)
    # (field, hash) of the posts' own markup, and of each `text` that a node other than Code wrote.
    markdown: set[tuple[str, int]] = field(default_factory=set)
    written_addresses: set[str] = field(default_factory=set)
    own_addresses: set[str] = field(default_factory=set)


class ForumText:
    """Texts are known by their value, so they are still known after Code, If or Merge has passed them on."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def is_written_markdown(self, text: str) -> bool:
        """Whether a Template or a model wrote just this."""
        return ("text", hash(text)) in self._origins.markdown and _fold(text) not in self._origins.plain

    def is_link(self, text: str) -> bool:
        """Whether this is an address and nothing else, and not one that a member wrote."""
        if not _ADDRESS.fullmatch(text):
            return False
        folded, origins = text.lower(), self._origins
        return text in origins.own_addresses or not any(each.startswith(folded) for each in origins.written_addresses)

    def masked(self, value: Any, name: str = "") -> Any:
        """A copy of a JSON value in which the punctuation of the forum's plain texts is masked."""
        if isinstance(value, dict):
            return {self.masked(key): self.masked(inner, _FIELD_NUMBER.sub("", key)) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.masked(inner, name) for inner in value]
        if (
            not isinstance(value, str)
            or (name, hash(value)) in self._origins.markdown
            or not escaping.has_syntax(value)
        ):
            return value
        return self._with_quotations_masked(value)

    def _with_quotations_masked(self, text: str) -> str:
        folded = _fold(text)
        if folded in self._origins.plain:
            return escaping.mask(text)
        spans = [
            (start, start + len(quoted))
            for quoted, escaped in self._origins.plain.items()
            if len(quoted) >= _SHORTEST_QUOTATION and quoted in folded
            for start in _occurrences(quoted, folded)
            # "#1" is also the end of "\#1", which is escaped already.
            if not folded.endswith(escaped, 0, start + len(quoted))
        ]
        pieces, position = [], 0
        for start, end in sorted(spans):
            start = max(start, position)
            pieces += [text[position:start], escaping.mask(text[start:end])]
            position = max(end, position)
        return "".join([*pieces, text[position:]])

    @cached_property
    def _origins(self) -> _Origins:
        origins, seen_texts = _Origins(), set()
        definition = self._context.definition
        earlier = self._context.run.nodes.filter(name__in=definition.ancestors(self._context.node.name))
        for row in earlier.order_by("id"):
            node = definition.by_name[row.name]
            for name, text in (found for item in read_items(row) for found in _texts(item["json"])):
                if node.type in _FORUM_NODES:
                    _note_forum_field(origins, name, text)
                elif name == "text" and hash(text) not in seen_texts:
                    seen_texts.add(hash(text))
                    if node.type != "action:code":
                        origins.markdown.add((name, hash(text)))
        return origins


def _note_forum_field(origins: _Origins, name: str, text: str) -> None:
    if name in _OWN_FIELDS or name in _MARKUP_FIELDS:
        origins.markdown.add((name, hash(text)))
    elif escaping.has_syntax(text):
        origins.plain[_fold(text)] = _fold(escaping.escape_markdown(text))
    if name in _OWN_FIELDS:
        origins.own_addresses.add(text)
    else:
        origins.written_addresses.update(map(str.lower, _ADDRESS.findall(text)))


def _texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the name of its field."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, name)


def _fold(text: str) -> str:
    """In lower case, with each character in its place. Only U+0130 would become two."""
    return text.replace("\u0130", "i").lower()


def _occurrences(part: str, text: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start
