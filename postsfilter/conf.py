"""Every setting, with its default. The rest of the code reads settings only through this module."""

import os
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings

DEFAULTS: dict[str, Any] = {
    "POSTSFILTER_EXCLUDED_CATEGORIES": "",
    "POSTSFILTER_LANGUAGE": "english",
    "POSTSFILTER_TIME_ZONE": "",
}


def setting(name: str) -> Any:
    """From Django's settings, else the environment, else the default."""
    return getattr(settings, name, os.environ.get(name) or DEFAULTS[name])


def excluded_categories() -> list[str]:
    """Those of the settings and of the environment together: neither can lift the other's exclusion."""
    name = "POSTSFILTER_EXCLUDED_CATEGORIES"
    configured = setting(name) or ""
    entries = str(configured).split(",") if isinstance(configured, str | int) else list(configured)
    entries += os.environ.get(name, "").split(",")
    return list(dict.fromkeys(filter(None, (str(entry).strip() for entry in entries))))


def language() -> str:
    return str(setting("POSTSFILTER_LANGUAGE")).lower()


def time_zone() -> tzinfo:
    return ZoneInfo(setting("POSTSFILTER_TIME_ZONE") or settings.TIME_ZONE)
