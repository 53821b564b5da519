"""Labels: the tokens that put a post's title, links, mentions and other features in the keyword index.

Each starts with an underscore, as no word does. So a keyword never matches a label, and a filter that searches for
labels gets the back ends, the planner and the index's upgrade as they are.
"""

from collections.abc import Iterable
from hashlib import blake2b

from postsfilter.content.features import Address, Features
from postsfilter.text.analyser import Phrase

# The first version of the analyser that wrote labels.
SINCE_VERSION = 3
# With the end of the host, these fit in a phrase.
MAX_HOST_LABELS, MAX_PATH_SEGMENTS = 20, 20

_MAX_PLAIN_CHARACTERS = 30


def of_title(tokens: Iterable[str]) -> list[str]:
    return [f"_t.{token}" for token in tokens]


def of_features(features: Features) -> list[str]:
    if not (features.kinds or features.mentions):
        return []
    phrases = [*map(kind_phrase, features.kinds), *map(mention_phrase, features.mentions)]
    labels = sorted(phrase.tokens[0] for phrase in phrases)
    return labels + [label for address in sorted(features.addresses) for label in address_phrase(address).tokens]


def title_phrase(phrase: Phrase) -> Phrase:
    return Phrase(tuple(of_title(phrase.tokens)), phrase.is_prefix)


def without_title_labels(phrase: Phrase) -> Phrase:
    return Phrase(tuple(token.removeprefix("_t.") for token in phrase.tokens), phrase.is_prefix)


def kind_phrase(kind: str) -> Phrase:
    return Phrase((f"_has.{kind}",), is_prefix=False)


def mention_phrase(folded_name: str) -> Phrase:
    return Phrase((f"_at.{_encode(folded_name)}",), is_prefix=False)


def address_phrase(address: Address) -> Phrase:
    """The host's end is marked, so that the phrase is also found in a link to a subdomain or to a longer path."""
    host = (f"_h.{_encode(label)}" for label in address.host[-MAX_HOST_LABELS:])
    path = (f"_s.{_encode(segment)}" for segment in address.path[:MAX_PATH_SEGMENTS])
    return Phrase((*host, "_h", *path), is_prefix=False)


def _encode(text: str) -> str:
    """Hash whatever a back end would split or have to escape."""
    if text.isascii() and text.isalnum() and len(text) <= _MAX_PLAIN_CHARACTERS:
        return text
    return "_" + blake2b(text.encode(errors="replace"), digest_size=10).hexdigest()
