"""Finding the forum's plain text (titles, names, excerpts) in a run's items, so that it is escaped in Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.functional import cached_property

from postsfilter_workflows.definitions.json_values import iter_strings
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import read_items
from postsfilter_workflows.scripting import escaping

_FORUM_NODES = ("action:post", "action:create_post", "action:topic", "action:summarize")
_MARKUP_FIELDS = ("raw", "cooked")
# The site generates these fields, so no member controls them.
_SITE_FIELDS = ("post_url", "url", "created_at", "updated_at", "delivered_to")
# The suffix that the Merge node adds to a repeated field name.
_FIELD_NUMBER = re.compile(r"_[0-9]+$")
_URL = re.compile(r"https?://[^\s<>()\[\]\\`*\"'|]+", re.IGNORECASE)
# A shorter text, such as "**", is more likely a node's own markup than a quotation.
_SHORTEST_QUOTATION = 4


@dataclass
class _Origins:
    """Where the texts in earlier nodes' items came from. Markdown is kept as hashes, as it may be many megabytes."""

    # The titles, names and excerpts that Markdown would misread, each mapped to its escaped form. All in lower case.
    plain: dict[str, str] = field(default_factory=dict)
    # (field, hash) of the posts' own markup, and of each `text` that a node other than Code wrote.
    markdown: set[tuple[str, int]] = field(default_factory=set)
    member_urls: set[str] = field(default_factory=set)
    site_urls: set[str] = field(default_factory=set)


class ForumText:
    """Recognises texts by their value, so that this still works after Code, If or Merge has passed them on."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def is_node_markdown(self, text: str) -> bool:
        """Whether this is exactly what a Template node or a language model wrote."""
        return ("text", hash(text)) in self._origins.markdown and _fold(text) not in self._origins.plain

    def is_link(self, text: str) -> bool:
        """Whether the text is a URL and nothing else, and not a URL that a member wrote."""
        if not _URL.fullmatch(text):
            return False
        lowered = text.lower()
        return text in self._origins.site_urls or not any(url.startswith(lowered) for url in self._origins.member_urls)

    def is_site_link(self, text: str) -> bool:
        """Whether the site itself gave this link, as a post's or a topic's."""
        return text in self._origins.site_urls

    def mask(self, value: Any, name: str = "") -> Any:
        """Return a copy of a JSON value in which the punctuation of the forum's plain texts is masked."""
        if isinstance(value, dict):
            return {self.mask(key): self.mask(inner, _FIELD_NUMBER.sub("", key)) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.mask(inner, name) for inner in value]
        if isinstance(value, str) and (name, hash(value)) not in self._origins.markdown and escaping.has_syntax(value):
            return self._mask_quotations(value)
        return value

    def _mask_quotations(self, text: str) -> str:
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
        origins = _Origins()
        seen_texts = set()
        definition = self._context.definition
        earlier = self._context.run.nodes.filter(name__in=definition.ancestors(self._context.node.name))
        for row in earlier.order_by("id"):
            node = definition.by_name[row.name]
            for name, text in (pair for item in read_items(row) for pair in iter_strings(item["json"])):
                if node.type == "trigger:webhook":
                    # A caller chooses its fields' names, so none of them counts as markup or as the site's own.
                    _record_forum_field(origins, "", text)
                elif node.type in _FORUM_NODES or node.type.startswith("trigger:"):
                    _record_forum_field(origins, name, text)
                elif name == "text" and hash(text) not in seen_texts:
                    seen_texts.add(hash(text))
                    if node.type not in ("action:code", "action:set_fields"):
                        origins.markdown.add((name, hash(text)))
        return origins


def _record_forum_field(origins: _Origins, name: str, text: str) -> None:
    if name in _SITE_FIELDS or name in _MARKUP_FIELDS:
        origins.markdown.add((name, hash(text)))
    elif escaping.has_syntax(text):
        origins.plain[_fold(text)] = _fold(escaping.escape_markdown(text))
    if name in _SITE_FIELDS:
        origins.site_urls.add(text)
    else:
        origins.member_urls.update(map(str.lower, _URL.findall(text)))


def _fold(text: str) -> str:
    """Lower-case the text without changing its length. Only U+0130 would otherwise become two characters."""
    return text.replace("\u0130", "i").lower()


def _occurrences(part: str, text: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start
