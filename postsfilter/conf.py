"""Every setting, with its default. The rest of the code reads settings only through this module."""

import os
import re
from contextlib import suppress
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

DEFAULTS: dict[str, Any] = {
    "POSTSFILTER_ABOUT_CLOSENESS": 0.4,
    "POSTSFILTER_BASE_URL": "",
    "POSTSFILTER_CHANGE_LOG_DAYS": 30,
    "POSTSFILTER_CORS_ORIGINS": "",
    "POSTSFILTER_DISCOURSE_API_KEY": "",
    "POSTSFILTER_DISCOURSE_API_USERNAME": "",
    "POSTSFILTER_DISCOURSE_DATA_EXPLORER": False,
    "POSTSFILTER_DISCOURSE_LOGIN_SECRET": "",
    "POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE": 30,
    "POSTSFILTER_DISCOURSE_URL": "",
    "POSTSFILTER_DISCOURSE_WEBHOOK_SECRET": "",
    "POSTSFILTER_EMBEDDINGS_API_KEY": "",
    "POSTSFILTER_EMBEDDINGS_MODEL": "Xenova/all-MiniLM-L6-v2",
    "POSTSFILTER_EMBEDDINGS_URL": "",
    "POSTSFILTER_EXCLUDED_CATEGORIES": "",
    "POSTSFILTER_HTTP_PRIVATE_HOSTS": "",
    "POSTSFILTER_KEEP_JIT": False,
    "POSTSFILTER_LANGUAGE": "english",
    "POSTSFILTER_LLM_API_KEY": "",
    "POSTSFILTER_LLM_BASE_URL": "",
    "POSTSFILTER_LLM_CONCURRENCY": 4,
    "POSTSFILTER_LLM_CONTEXT_TOKENS": 32_000,
    "POSTSFILTER_LLM_MODEL": "",
    "POSTSFILTER_LLM_MODELS": "",
    "POSTSFILTER_LLM_RUN_TOKENS": 1_000_000,
    "POSTSFILTER_LLM_TIMEOUT_SECONDS": 120,
    "POSTSFILTER_LOGINS_PER_MINUTE": 10,
    "POSTSFILTER_LOGIN_REQUIRED": False,
    "POSTSFILTER_MCP_WIDER_AUDIENCE": False,
    "POSTSFILTER_MCP_WRITES": False,
    "POSTSFILTER_PUBLIC": False,
    "POSTSFILTER_QUERY_SECONDS": 10,
    "POSTSFILTER_REQUESTS_PER_MINUTE": 12_000,
    "POSTSFILTER_RUN_RETENTION_DAYS": 30,
    "POSTSFILTER_SIMILAR_CLOSENESS": 0.6,
    "POSTSFILTER_SOURCE": "",
    "POSTSFILTER_SYNC_SECONDS": 300,
    "POSTSFILTER_SYNC_STALE_MINUTES": 30,
    "POSTSFILTER_TIME_ZONE": "",
    "POSTSFILTER_WORKER_TIMEOUT_SECONDS": 20,
}

_MAX_NUMBER = 10**9
_ORIGIN = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")
_DEFAULT_PORT = re.compile(r"^(https://.*):443$|^(http://.*):80$")
_BOOLEANS = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(("false", "off", "no", "0"), False)


def setting(name: str) -> Any:
    """Return the value from Django's settings, else from the environment, else the default."""
    return getattr(settings, name, os.environ.get(name) or DEFAULTS[name])


def is_set(name: str) -> bool:
    return hasattr(settings, name) or bool(os.environ.get(name))


def get_bool(name: str) -> bool:
    value = str(setting(name)).strip().lower()
    if value not in _BOOLEANS:
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return _BOOLEANS[value]


def get_number(name: str) -> float:
    with suppress(ValueError, TypeError):
        if 0 < (value := float(setting(name))) <= _MAX_NUMBER:
            return value
    raise ImproperlyConfigured(f"{name} must be a number above 0 and up to {_MAX_NUMBER:,}.")


def query_seconds() -> float:
    return min(get_number("POSTSFILTER_QUERY_SECONDS"), 86_400)


def get_list(name: str) -> list[str]:
    """Read a setting that is either a list or comma-separated text."""
    return _parse_list(setting(name) or "")


def _parse_list(value: Any) -> list[str]:
    entries = str(value).split(",") if isinstance(value, str | int) else value
    return [text for entry in entries if (text := str(entry).strip())]


def excluded_categories() -> list[str]:
    """Combine the exclusions in Django's settings and in the environment, so that neither can lift the other's."""
    name = "POSTSFILTER_EXCLUDED_CATEGORIES"
    return list(dict.fromkeys(get_list(name) + _parse_list(os.environ.get(name, ""))))


def cors_origins() -> list[str]:
    """The sites that may call the API, as a browser writes them."""
    origins = [origin.lower().rstrip("/") for origin in get_list("POSTSFILTER_CORS_ORIGINS")]
    for origin in origins:
        if not _ORIGIN.fullmatch(origin):
            raise ImproperlyConfigured(f"POSTSFILTER_CORS_ORIGINS has {origin!r}. Write each site as https://HOST.")
    return [_DEFAULT_PORT.sub(r"\1\2", origin) for origin in origins]


def language() -> str:
    return str(setting("POSTSFILTER_LANGUAGE")).lower()


def time_zone() -> tzinfo:
    return ZoneInfo(setting("POSTSFILTER_TIME_ZONE") or settings.TIME_ZONE)
