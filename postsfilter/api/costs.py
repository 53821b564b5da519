"""Marking the views that read every match, where any other reads about a page."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.urls import Resolver404, resolve

View = TypeVar("View", bound=Callable[..., Any])


def costly(view: View) -> View:
    """Have the site give this view's reads a smaller share of its threads."""
    vars(view)["is_costly"] = True
    return view


def is_costly_path(path: str) -> bool:
    try:
        return bool(getattr(resolve(path).func, "is_costly", False))
    except Resolver404:
        return False
