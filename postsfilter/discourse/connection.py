"""The forum's address and secrets, from the environment or else from the Connect page."""

import json
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from cryptography.fernet import InvalidToken

from postsfilter import conf
from postsfilter.content.encryption import cipher
from postsfilter.errors import InvalidInput
from postsfilter.models import DiscourseSettings

MAX_URL_CHARACTERS = 500
MAX_SECRET_CHARACTERS = 500

_SECRETS = ("api_key", "webhook_secret", "login_secret")
_SETTINGS = {
    "url": "POSTSFILTER_DISCOURSE_URL",
    "api_username": "POSTSFILTER_DISCOURSE_API_USERNAME",
    "api_key": "POSTSFILTER_DISCOURSE_API_KEY",
    "webhook_secret": "POSTSFILTER_DISCOURSE_WEBHOOK_SECRET",
    "login_secret": "POSTSFILTER_DISCOURSE_LOGIN_SECRET",
}
_CIPHER_PURPOSE = "postsfilter.discourse"


@dataclass(frozen=True)
class Connection:
    url: str
    api_key: str = field(default="", repr=False)
    api_username: str = "system"
    webhook_secret: str = field(default="", repr=False)
    login_secret: str = field(default="", repr=False)
    uses_data_explorer: bool = False


def clean_url(text: str) -> str:
    """Return a forum's address without its closing slash, or raise InvalidInput."""
    text = text.strip().rstrip("/")
    try:
        parts = urlsplit(text)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or len(text) > MAX_URL_CHARACTERS or not text.isprintable() or set(text) & set("@?# "):
        raise InvalidInput(
            "The forum's address must have the form https://forum.example.com, perhaps with a folder after it,"
            f" in up to {MAX_URL_CHARACTERS} characters."
        )
    return text


def get_connection() -> Connection | None:
    """Return the connection, or None if no address is set."""
    return apply_environment(load_stored_connection())


def apply_environment(stored: Connection | None) -> Connection | None:
    """Lay the environment over what the page has. A key is only used with the address that it was given for."""
    given = {name: text for name in _SETTINGS if (text := _from_environment(name))}
    if "url" in given:
        url = clean_url(given.pop("url"))
        connection = stored if stored and stored.url == url else Connection(url)
    elif stored:
        given.pop("api_key", None)
        connection = stored
    else:
        return None
    explorer = "POSTSFILTER_DISCOURSE_DATA_EXPLORER"
    uses_data_explorer = conf.get_bool(explorer) if conf.is_set(explorer) else connection.uses_data_explorer
    return replace(connection, uses_data_explorer=uses_data_explorer, **given)


def find_overrides() -> dict[str, str]:
    """Return the fields that the environment decides, each with the name of its setting."""
    names = [name for name in _SETTINGS if _from_environment(name)]
    overrides = {name: _SETTINGS[name] for name in names if name != "api_key" or "url" in names}
    explorer = "POSTSFILTER_DISCOURSE_DATA_EXPLORER"
    return overrides | ({"uses_data_explorer": explorer} if conf.is_set(explorer) else {})


def _from_environment(name: str) -> str:
    return str(conf.setting(_SETTINGS[name]) or "").strip()


def load_stored_connection() -> Connection | None:
    """Return what the Connect page stored. Its secrets are empty if the site's secret key has changed since."""
    row = DiscourseSettings.objects.filter(pk=DiscourseSettings.ID).first()
    if row is None:
        return None
    try:
        secrets = json.loads(cipher(_CIPHER_PURPOSE).decrypt(row.secrets))
    except InvalidToken:
        secrets = {}
    return Connection(row.url, api_username=row.api_username, uses_data_explorer=row.uses_data_explorer, **secrets)


def store_connection(connection: Connection) -> None:
    secrets = json.dumps({name: getattr(connection, name) for name in _SECRETS})
    fields = {name: getattr(connection, name) for name in ("url", "api_username", "uses_data_explorer")}
    fields["secrets"] = cipher(_CIPHER_PURPOSE).encrypt(secrets.encode()).decode()
    DiscourseSettings.objects.update_or_create(pk=DiscourseSettings.ID, defaults=fields)
