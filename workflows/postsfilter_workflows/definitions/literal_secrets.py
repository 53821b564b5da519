"""Finding a password or key that was typed into a parameter, where `secret("NAME")` belongs."""

import re
from collections.abc import Iterator
from typing import Any

CREDENTIAL_PREFIX = "POSTSFILTER_CREDENTIAL_"
REMOVED = "[secret-removed]"
_FIX = (
    f'Set {CREDENTIAL_PREFIX}NAME to it in the server\'s environment, and write {{{{ secret("NAME") }}}} in its place.'
)

# Replaces the characters of expressions while a text is searched. No workflow can hold a NUL.
_MASK = "\0"
_EXPRESSION = re.compile(r"\{\{.*?(?:\}\}|\Z)", re.DOTALL)

# Names are matched by their last word, in snake case.
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:auth|authorization|cookie|credentials?|pass(?:wd|word|phrase)|pwd"
    r"|(?:api|access|auth|private|secret|subscription)_?key)$|(?:secret|token)$"
)
# These name harmless things too, so the value must also look like a key.
_POSSIBLY_SECRET_NAME = re.compile(r"(?:^|_)(?:(?<!idempotency_)key|code|session|sig|signature)$")
_SECRET_HEADER = re.compile(r"authorization|cookie|api-?key|token|secret", re.IGNORECASE)

_LONG_WORD = re.compile(r"[\w+-]{16,}", re.ASCII)
_SCHEME = re.compile(r"\s*(?:(?:basic|bearer|bot|token)(?:\s+|$))?", re.IGNORECASE)
_BEARER = re.compile(r"Bearer \S+")
_PAIRS = (
    # In a query string or a form's body.
    re.compile(r"(?:^|[?&#])(?P<name>[\w.-]{1,100})=(?P<value>[^&#\s]*)"),
    # In JSON that is still a text, as it is unfinished or holds bare expressions.
    re.compile(r'"(?P<name>[\w.-]{1,100})"\s*:\s*"(?P<value>(?:[^"\\]|\\.)*)'),
)
_PASSWORD_IN_URL = re.compile(r"://[^/?#:\s]*:([^/?#\s]+)@")
_KEY_AS_USER = re.compile(r"://([\w-]{16,})@")
# The services whose address is itself the credential.
_KEY_IN_WEBHOOK = re.compile(
    r"://hooks\.slack\.com/(?:services|triggers|workflows)/([\w/]+)"
    r"|://(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/([\w-]+)"
    r"|://api\.telegram\.org/bot(\d+:[\w-]+)"
)

Span = tuple[int, int]


class Redaction:
    """Redacts one parameter: `value` has its secrets replaced by `REMOVED`, and `secrets` lists them.

    With `for_storage`, secrets in a URL's path or query and in a body are kept. Workflows from release 0.1.0 rely on
    those, and it must remain possible to import and publish them.
    """

    def __init__(self, parameter: str, value: Any, widget: str = "", for_storage: bool = False) -> None:
        self._widget = widget
        self._for_storage = for_storage
        self.secrets: list[str] = []
        self._names: list[str] = []
        self.value = self._redact(parameter, value)

    @property
    def message(self) -> str | None:
        """The error for a parameter from which a secret was removed, now or earlier. Otherwise None."""
        if REMOVED not in str(self.value):
            return None
        return f"{self._subject} is not kept, as it would be stored and exported. {_FIX}"

    @property
    def warning(self) -> str:
        return f"{self._subject} is stored where every admin can read it, and is left out of exports. {_FIX}"

    @property
    def _subject(self) -> str:
        return f"The value of “{self._names[0]}”" if self._names else "A password or key that is typed here"

    def _redact(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._redact(key, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._redact(name, inner) for inner in value]
        if not isinstance(value, str):
            return value
        masked = _EXPRESSION.sub(lambda match: _MASK * len(match[0]), value)
        pieces, position = [], 0
        for start, end in sorted(self._find_secrets(name, masked), key=lambda span: (span[0], -span[1])):
            if start >= position:
                pieces += [value[position:start], REMOVED]
                self.secrets.append(value[start:end])
                position = end
        return "".join([*pieces, value[position:]])

    def _find_secrets(self, name: str, text: str) -> Iterator[Span]:
        is_header = self._widget == "pairs"
        if is_header or self._widget == "url" or not self._for_storage:
            for match in _PASSWORD_IN_URL.finditer(text):
                yield from _secret_part(text, match.span(1))
            for match in _KEY_AS_USER.finditer(text):
                yield from _find_keys(text, match.span(1))
        if self._for_storage and not is_header:
            return
        if is_header and (_SECRET_HEADER.search(name) or _BEARER.fullmatch(text)):
            yield from self._named_secret(name, text, (0, len(text)))
        yield from self._find_in_pair(name, text, (0, len(text)))
        for pair in (match for pattern in _PAIRS for match in pattern.finditer(text)):
            yield from self._find_in_pair(pair["name"], text, pair.span("value"))
        for match in _KEY_IN_WEBHOOK.finditer(text):
            if _find_keys(text, span := match.span(match.lastindex or 0)):
                yield span

    def _find_in_pair(self, name: str, text: str, span: Span) -> list[Span]:
        words = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name).lower()
        is_secret = _SECRET_NAME.search(words) or (_POSSIBLY_SECRET_NAME.search(words) and _find_keys(text, span))
        return self._named_secret(name, text, span) if is_secret else []

    def _named_secret(self, name: str, text: str, span: Span) -> list[Span]:
        if spans := _secret_part(text, span):
            self._names.append(name[:60])
        return spans


def _secret_part(text: str, span: Span) -> list[Span]:
    """Return all of a value after its scheme, such as Bearer. If it has an expression, only what looks like a key."""
    start, end = span
    if _MASK in text[start:end]:
        return _find_keys(text, span)
    start = scheme.end() if (scheme := _SCHEME.match(text, start, end)) else start
    return [(start, end)] if start < end else []


def _find_keys(text: str, span: Span) -> list[Span]:
    """Find what looks like an API key: a long word that has both letters and digits."""
    words = _LONG_WORD.finditer(text, *span)
    return [word.span() for word in words if re.search(r"\d", word[0]) and re.search("[A-Za-z]", word[0])]
