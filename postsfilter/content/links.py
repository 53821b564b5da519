"""Paths of this site's pages, under whatever prefix the project includes them."""

import re
from typing import Any

from django.conf import settings
from django.urls import NoReverseMatch, Resolver404, get_script_prefix, resolve, reverse


def reverse_path(name: str, *args: Any) -> str:
    """Like `reverse`, but it also applies FORCE_SCRIPT_NAME in a worker's threads, where Django does not."""
    script_name = (settings.FORCE_SCRIPT_NAME or "").rstrip("/") if get_script_prefix() == "/" else ""
    return script_name + reverse(name, args=args)


def site_root() -> str:
    """Return the pages' prefix, such as /forum. It is empty if they are at the top level, or are not served."""
    try:
        return reverse_path("postsfilter:explorer").rstrip("/") if getattr(settings, "ROOT_URLCONF", None) else ""
    except NoReverseMatch:
        return ""


def is_own_page(path: str) -> bool:
    """Whether PostsFilter serves this path. The path includes the prefix, and may have a query and a fragment."""
    if not getattr(settings, "ROOT_URLCONF", None):
        return False
    script_name = (settings.FORCE_SCRIPT_NAME or get_script_prefix()).rstrip("/")
    try:
        return resolve(re.split("[?#]", path)[0].removeprefix(script_name)).app_name.startswith("postsfilter")
    except Resolver404:
        return False
