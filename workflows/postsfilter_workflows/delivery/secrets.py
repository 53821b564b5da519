"""The secrets in the environment, which workflows use by name."""

import json
import os
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from postsfilter_workflows.definitions.literal_secrets import CREDENTIAL_PREFIX, Redaction
from postsfilter_workflows.errors import NodeError

SECRET_NAME = r"^[A-Za-z0-9_]{1,100}$"
# A shorter secret is not concealed, because it would match parts of responses by chance.
_MIN_SECRET_LENGTH = 6


class Secrets:
    """Keeps secrets out of items and logs. `secret("NAME")` gives a placeholder, filled in only when sending."""

    def __init__(self, mark: str, typed: Iterable[Redaction] = ()) -> None:
        self._placeholders = re.compile(rf"{mark}(\w+?){mark}")
        self._spellings: set[str] = set()
        # A secret that was typed into the node stays out of items and logs too.
        for redaction in typed:
            self._remember(*(secret for secret in redaction.secrets if len(secret) >= _MIN_SECRET_LENGTH))

    def reveal(self, text: str, escape: Callable[[str], str] = str) -> str:
        def replace(placeholder: re.Match[str]) -> str:
            value = load_secret(placeholder[1])
            # If the secret is a whole URL, a server may quote just a part of its path or query.
            parts = re.split(r"[/?&=#]", value.split("/", 3)[-1]) if "://" in value else []
            self._remember(value, *(part for part in parts if len(part) >= _MIN_SECRET_LENGTH))
            return escape(value) if placeholder.start() else value

        return self._placeholders.sub(replace, text)

    def _remember(self, *texts: str) -> None:
        for text in texts:
            self._spellings |= {text, escape_json(text), quote(text, safe=""), quote(text), text.replace("/", "\\/")}

    def conceal(self, text: str) -> str:
        """Replace each secret and placeholder in the text, since servers often quote what they were sent."""
        for value in sorted(self._spellings, key=len, reverse=True):
            text = text.replace(value, "[secret]")
        return self._placeholders.sub("[secret]", text)


def escape_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def load_secret(name: str) -> str:
    if not (value := os.environ.get(CREDENTIAL_PREFIX + name)):
        raise NodeError(f"The secret {name} is not set: set {CREDENTIAL_PREFIX}{name} in the environment.")
    return value


def list_secret_names() -> list[str]:
    return sorted(name.removeprefix(CREDENTIAL_PREFIX) for name in os.environ if name.startswith(CREDENTIAL_PREFIX))
