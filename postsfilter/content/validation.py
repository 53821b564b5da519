"""Validating the text that people write on this site: posts, titles and names."""

from django.utils.text import slugify

from postsfilter.errors import InvalidInput
from postsfilter.language.names import UNSTORABLE_CHARACTERS

MAX_RAW_CHARACTERS = 200_000
MAX_TITLE_CHARACTERS = 500
MAX_NAME_CHARACTERS = 100
MAX_TAGS = 100
# Room for the longest post, with every character escaped as a surrogate pair.
MAX_BODY_BYTES = 2_500_000

BODY_TOO_LARGE = f"The request's body is too large: the limit is {MAX_BODY_BYTES:,} bytes."


def clean_text(label: str, text: object, limit: int) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InvalidInput(f"{label} needs some text.")
    if len(text) > limit:
        raise InvalidInput(f"{label} may have at most {limit:,} characters; this has {len(text):,}.")
    if UNSTORABLE_CHARACTERS.search(text):
        raise InvalidInput(f"{label} cannot hold a NUL or half of a surrogate pair.")
    return text


def clean_line(label: str, text: object, limit: int = MAX_NAME_CHARACTERS) -> str:
    """Validate text, and collapse its white space. `label`, such as "A title", starts the error message."""
    return " ".join(clean_text(label, text, limit).split())


def topic_slug(title: str) -> str:
    return slugify(title) or "topic"
