"""`PostsFilter.add_filter`: filters that narrow a queryset, as Discourse's custom filters narrow a relation."""

import inspect
from collections.abc import Callable
from typing import Any

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Q, QuerySet

from postsfilter.extensions.filter import Context
from postsfilter.extensions.registry import registry
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian


def add_filter(
    name: str,
    apply: Callable[[QuerySet[Post], list[str], Guardian], QuerySet[Post]],
    *,
    enabled: Callable[[], bool] | None = None,
    **options: Any,
) -> None:
    """Add a filter whose `apply(posts, values, guardian)` narrows `posts`. `options` go to `Registry.add_filter`."""
    if not apps.models_ready:
        raise ImproperlyConfigured(f"It is too early to add the filter {name!r}. Add it in your AppConfig.ready().")
    if not _accepts(apply, "posts", "values", "guardian"):
        raise ImproperlyConfigured(f"The filter {name!r} needs a function that takes (posts, values, guardian).")
    if enabled is not None and not _accepts(enabled):
        raise ImproperlyConfigured(f"For the filter {name!r}, enabled must be a function that takes no arguments.")

    def as_condition(values: list[str], context: Context) -> Q:
        matches: object = apply(context.posts, values, context.guardian)
        if not isinstance(matches, QuerySet) or not issubclass(matches.model, Post):
            actual = f"one of {matches.model._meta.label}" if isinstance(matches, QuerySet) else type(matches).__name__
            raise TypeError(f"The filter {name} must return a queryset of postsfilter.Post, not {actual}.")
        # Only the ids are used, as one more condition on the guardian's posts. So whatever queryset `apply` returns,
        # it cannot reveal a post that the actor may not see.
        return Q(pk__in=matches.values("pk"))

    registry.add_filter(name, as_condition, enabled=None if enabled is None else lambda _: enabled(), **options)


def _accepts(function: Any, *arguments: str) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True
