"""Reads the site's settings from environment variables and from POSTSFILTER_HOME, the folder that holds its state."""

import gc
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from environ import Env
from filelock import FileLock

# Writers wait this long for an import to end.
_SQLITE_WAIT_SECONDS = 3_600
_CONNECTION_MAX_AGE_SECONDS = 600
_CONNECT_TIMEOUT_SECONDS = 10
_SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000

THREADS = "POSTSFILTER_THREADS"
_MIN_THREADS, _DEFAULT_THREADS, _MAX_THREADS = 4, 12, 1_000
# With a worker, this many fit into PostgreSQL's default of 100 connections.
_THREADS_OF_ALL_PROCESSES = 36
_DEFAULT_STALL_SECONDS, _MAX_STALL_SECONDS = 60, 86_400


def home_folder() -> Path:
    home = Path(os.environ.get("POSTSFILTER_HOME") or ".postsfilter").expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"POSTSFILTER_HOME ({home}) cannot be used: {error.strerror}.") from None
    return home


def sqlite_file() -> Path:
    return home_folder() / "forum.sqlite3"


def setup_lock() -> FileLock:
    """The lock to hold while creating the secret key, the tables or the first admin, as two processes may try."""
    return FileLock(home_folder() / "setup.lock")


def secret_key() -> str:
    if key := os.environ.get("POSTSFILTER_SECRET_KEY"):
        return key
    path = home_folder() / "secret_key"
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
        config["OPTIONS"] = {"connect_timeout": _CONNECT_TIMEOUT_SECONDS, **config.get("OPTIONS", {})}
    # The health check replaces a persistent connection that a restart of the database has broken.
    return config | {"CONN_MAX_AGE": _CONNECTION_MAX_AGE_SECONDS, "CONN_HEALTH_CHECKS": True}


def request_threads(processes: int = 1) -> int:
    """How many requests each process serves at once. Each has a database connection."""
    default = max(_MIN_THREADS, min(_DEFAULT_THREADS, _THREADS_OF_ALL_PROCESSES // processes))
    return _read_integer(THREADS, default, _MIN_THREADS, _MAX_THREADS)


def stall_seconds() -> int:
    return _read_integer("POSTSFILTER_STALL_SECONDS", _DEFAULT_STALL_SECONDS, 1, _MAX_STALL_SECONDS)


def _read_integer(name: str, default: int, lowest: int, highest: int) -> int:
    with suppress(ValueError):
        if lowest <= (number := int(os.environ.get(name) or default)) <= highest:
            return number
    raise ImproperlyConfigured(f"{name} must be a whole number from {lowest} to {highest:,}.")


def collect_garbage_seldom() -> None:
    """Starting makes many objects that stay for good. At Python's own pace, collecting takes a quarter of its time."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def log_level() -> str:
    level = (os.environ.get("POSTSFILTER_LOG_LEVEL") or "warning").upper()
    if level not in ("DEBUG", "INFO", "WARNING"):
        raise ImproperlyConfigured("POSTSFILTER_LOG_LEVEL is one of debug, info and warning.")
    return level


def base_url() -> SplitResult | None:
    text = os.environ.get("POSTSFILTER_BASE_URL")
    if not text:
        return None
    if not re.fullmatch(r"https?://[\w.-]+(:[0-9]+)?/?", text):
        raise ImproperlyConfigured("Write POSTSFILTER_BASE_URL as https://HOST or http://HOST:PORT, with no path.")
    return urlsplit(text)


def email_settings() -> dict[str, Any]:
    """Django's mail settings. Without a URL the host is empty, so that no mail goes to localhost by accident."""
    url = os.environ.get("POSTSFILTER_EMAIL_URL")
    if not url:
        return {"EMAIL_HOST": ""}
    scheme, config = url.partition("://")[0], _parse_email_url(url)
    return {
        "EMAIL_HOST": config["EMAIL_HOST"],
        "EMAIL_PORT": config["EMAIL_PORT"] or _SMTP_PORTS[scheme],
        "EMAIL_HOST_USER": config["EMAIL_HOST_USER"],
        "EMAIL_HOST_PASSWORD": config["EMAIL_HOST_PASSWORD"] or "",
        # django-environ reads smtps as STARTTLS, but here it means TLS from the first byte.
        "EMAIL_USE_TLS": scheme == "smtp+tls",
        "EMAIL_USE_SSL": scheme == "smtps",
        "DEFAULT_FROM_EMAIL": os.environ.get("POSTSFILTER_EMAIL_FROM") or f"postsfilter@{config['EMAIL_HOST']}",
    }


def _parse_email_url(url: str) -> dict[str, Any]:
    scheme, _, address = url.partition("://")
    credentials, _, server = address.rpartition("@")
    # A path, a query or a malformed host is refused here, because django-environ would accept it.
    has_path = "/" in credentials.partition(":")[0]
    if scheme in _SMTP_PORTS and not has_path and re.fullmatch(r"[\w.-]+(:[0-9]{1,5})?/?", server):
        with suppress(ValueError):
            # The credentials are quoted, so that a password may hold a raw #, ? or /.
            return dict(Env.email_url_config(f"{scheme}://{quote(credentials, safe='%:')}@{server}"))
    raise ImproperlyConfigured("Write POSTSFILTER_EMAIL_URL as smtp+tls://USER:PASSWORD@HOST:PORT.")
