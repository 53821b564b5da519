"""Every setting, with its default. The rest of the code reads settings only through this module."""

import os
from contextlib import suppress
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

DEFAULTS: dict[str, Any] = {
    "POSTSFILTER_BASE_URL": "",
    "POSTSFILTER_DISCOURSE_API_KEY": "",
    "POSTSFILTER_DISCOURSE_URL": "",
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
    "POSTSFILTER_SOURCE": "",
    "POSTSFILTER_TIME_ZONE": "",
    "POSTSFILTER_WORKER_TIMEOUT_SECONDS": 20,
}

_LARGEST_NUMBER = 10**9
_FLAGS = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(("false", "off", "no", "0"), False)


def setting(name: str) -> Any:
    """From Django's settings, else the environment, else the default."""
    return getattr(settings, name, os.environ.get(name) or DEFAULTS[name])


def flag(name: str) -> bool:
    spelling = str(setting(name)).strip().lower()
    if spelling not in _FLAGS:
        raise ImproperlyConfigured(f"{name} must be true or false, not {spelling!r}.")
    return _FLAGS[spelling]


def number(name: str) -> float:
    with suppress(ValueError, TypeError):
        if 0 < (value := float(setting(name))) <= _LARGEST_NUMBER:
            return value
    raise ImproperlyConfigured(f"{name} must be a number above 0 and up to {_LARGEST_NUMBER:,}.")


def query_seconds() -> float:
    return min(number("POSTSFILTER_QUERY_SECONDS"), 86_400)


def names(name: str) -> list[str]:
    """A setting that lists things, as a list or as comma-separated text."""
    return _entries(setting(name) or "")


def _entries(configured: Any) -> list[str]:
    entries = str(configured).split(",") if isinstance(configured, str | int) else configured
    return [text for entry in entries if (text := str(entry).strip())]


def excluded_categories() -> list[str]:
    """Those of the settings and of the environment together: neither can lift the other's exclusion."""
    name = "POSTSFILTER_EXCLUDED_CATEGORIES"
    return list(dict.fromkeys(names(name) + _entries(os.environ.get(name, ""))))


def language() -> str:
    return str(setting("POSTSFILTER_LANGUAGE")).lower()


def time_zone() -> tzinfo:
    return ZoneInfo(setting("POSTSFILTER_TIME_ZONE") or settings.TIME_ZONE)
