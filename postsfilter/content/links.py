"""Where the pages are, under whatever prefix a project includes them."""

import re
from typing import Any

from django.conf import settings
from django.urls import NoReverseMatch, Resolver404, get_script_prefix, resolve, reverse


def path_to(name: str, *arguments: Any) -> str:
    """`reverse`, also for a worker's threads, in which Django does not apply FORCE_SCRIPT_NAME."""
    script_name = (settings.FORCE_SCRIPT_NAME or "").rstrip("/") if get_script_prefix() == "/" else ""
    return script_name + reverse(name, args=arguments)


def site_root() -> str:
    """Such as /forum. Empty where the pages are at the top, or are not served."""
    try:
        return path_to("postsfilter:explorer").rstrip("/") if getattr(settings, "ROOT_URLCONF", None) else ""
    except NoReverseMatch:
        return ""


def is_own_page(path: str) -> bool:
    """Whether a link's path, with its prefix, query and fragment, is one that PostsFilter serves."""
    if not getattr(settings, "ROOT_URLCONF", None):
        return False
    script_name = (settings.FORCE_SCRIPT_NAME or get_script_prefix()).rstrip("/")
    try:
        return resolve(re.split("[?#]", path)[0].removeprefix(script_name)).app_name.startswith("postsfilter")
    except Resolver404:
        return False
