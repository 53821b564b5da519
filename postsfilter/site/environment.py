"""What the site takes from the environment, and from POSTSFILTER_HOME, the folder that holds its state."""

import os
import re
import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

# Writers wait this long for an import to end.
_SQLITE_WAIT_SECONDS = 3_600
_CONNECTION_SECONDS = 600
_CONNECT_SECONDS = 10
_LAST_PORT = 65_535
# Not urlsplit, which stops at a # or ? in the password, and refuses some characters beyond ASCII.
_EMAIL_URL = re.compile(
    r"(?P<scheme>smtp(?:s|\+tls)?)://(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>[\w.-]+)(?::(?P<port>[0-9]{1,5}))?/?"
)


def folder() -> Path:
    home = Path(os.environ.get("POSTSFILTER_HOME") or ".postsfilter").expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"POSTSFILTER_HOME ({home}) cannot be used: {error.strerror}.") from None
    return home


def sqlite_file() -> Path:
    return folder() / "forum.sqlite3"


def setup_lock() -> FileLock:
    """Held while the key or the tables are made, as two commands may start at once."""
    return FileLock(folder() / "setup.lock")


def secret_key() -> str:
    if key := os.environ.get("POSTSFILTER_SECRET_KEY"):
        return key
    path = folder() / "secret_key"
    if not (path.exists() and path.stat().st_size):
        with setup_lock():
            path.touch(mode=0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_urlsafe(50))
    return path.read_text().strip()


def database() -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL")
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(url)) if url else {}
    except ValueError:
        message = "DATABASE_URL cannot be read. Write it as postgresql://USER:PASSWORD@HOST/NAME."
        raise ImproperlyConfigured(message) from None
    config = config or {"ENGINE": "django.db.backends.sqlite3", "NAME": sqlite_file()}
    if config["ENGINE"].endswith("sqlite3"):
        config["OPTIONS"] = {
            # With a write-ahead log, reads go on during an import.
            "init_command": "PRAGMA journal_mode = WAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": _SQLITE_WAIT_SECONDS,
        }
    else:
        config["OPTIONS"] = {"connect_timeout": _CONNECT_SECONDS, **config.get("OPTIONS", {})}
    # The check replaces a kept connection that a restart of the database has broken.
    return config | {"CONN_MAX_AGE": _CONNECTION_SECONDS, "CONN_HEALTH_CHECKS": True}


def log_level() -> str:
    level = (os.environ.get("POSTSFILTER_LOG_LEVEL") or "warning").upper()
    if level not in ("DEBUG", "INFO", "WARNING"):
        raise ImproperlyConfigured("POSTSFILTER_LOG_LEVEL is one of debug, info and warning.")
    return level


def log_format() -> str:
    """Someone at a terminal knows the time."""
    return "%(asctime)s " * (not os.isatty(2)) + "%(levelname)s: %(message)s"


def base_url() -> SplitResult | None:
    text = os.environ.get("POSTSFILTER_BASE_URL")
    if not text:
        return None
    if not re.fullmatch(r"https?://[\w.-]+(:[0-9]+)?/?", text):
        raise ImproperlyConfigured("Write POSTSFILTER_BASE_URL as https://HOST or http://HOST:PORT, with no path.")
    return urlsplit(text)


def has_automation() -> bool:
    return all(map(find_spec, ("dbos", "cronsim", "pydantic_monty", "pydantic_ai", "mcp")))


def email_settings() -> dict[str, Any]:
    """With no server named, the host is empty, so that nothing is sent to one on this machine by accident."""
    text = os.environ.get("POSTSFILTER_EMAIL_URL")
    if not text:
        return {"EMAIL_HOST": ""}
    url = _EMAIL_URL.fullmatch(text)
    if url is None or int(url["port"] or 0) > _LAST_PORT:
        raise ImproperlyConfigured("Write POSTSFILTER_EMAIL_URL as smtp+tls://USER:PASSWORD@HOST:PORT.")
    scheme, host = url["scheme"], url["host"].lower()
    return {
        "EMAIL_HOST": host,
        "EMAIL_PORT": int(url["port"] or 0) or {"smtp": 25, "smtp+tls": 587, "smtps": 465}[scheme],
        "EMAIL_HOST_USER": unquote(url["user"] or ""),
        "EMAIL_HOST_PASSWORD": unquote(url["password"] or ""),
        "EMAIL_USE_TLS": scheme == "smtp+tls",
        "EMAIL_USE_SSL": scheme == "smtps",
        "DEFAULT_FROM_EMAIL": os.environ.get("POSTSFILTER_EMAIL_FROM") or f"postsfilter@{host}",
    }
