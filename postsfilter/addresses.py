"""Where the pages are, under whatever prefix a project includes them."""

from typing import Any

from django.conf import settings
from django.urls import NoReverseMatch, get_script_prefix, reverse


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
