"""System checks of what workflows need from a host project."""

from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.db import DEFAULT_DB_ALIAS, router
from django.urls import NoReverseMatch, Resolver404, get_script_prefix, resolve, reverse

from postsfilter.db import forum_connection
from postsfilter.models import Forum
from postsfilter_workflows.models import Run


@checks.register()
def check_database(**_: Any) -> list[checks.CheckMessage]:
    """A post and the note that a run has made it are one transaction, and the engine's are on the default alias."""
    models: list[Any] = [Forum, *apps.get_app_config(Run._meta.app_label).get_models()]
    models += [relation.related_model for relation in Run._meta.related_objects]
    aliases = {route(model) for model in models for route in (router.db_for_read, router.db_for_write)}
    if others := sorted(aliases - {DEFAULT_DB_ALIAS}):
        message = f"Workflows need PostsFilter's tables in the database 'default', but a router uses {others[0]!r}."
        return [checks.Error(message, "Route every PostsFilter app to 'default'.", id="postsfilter.E009")]
    connection = forum_connection()
    mode = str(connection.settings_dict["OPTIONS"].get("transaction_mode")).upper()
    if connection.vendor == "sqlite" and mode not in ("IMMEDIATE", "EXCLUSIVE"):
        message = 'On SQLite, workflows will meet "database is locked" when two of their threads write.'
        hint = 'Add "transaction_mode": "IMMEDIATE" to the database\'s OPTIONS.'
        return [checks.Warning(message, hint, id="postsfilter.W003")]
    return []


@checks.register(checks.Tags.urls)
def check_urls(**_: Any) -> list[checks.CheckMessage]:
    """The editor calls its routes under the core's API, which answers whatever is left with 404."""
    if not getattr(settings, "ROOT_URLCONF", None):
        return []
    try:
        reverse("postsfilter_workflows:list")
    except NoReverseMatch:
        return []
    try:
        root = reverse("postsfilter:explorer").removeprefix(get_script_prefix())
        is_reached = resolve(f"/{root}api/workflows/").app_name == "postsfilter_workflows"
    except (NoReverseMatch, Resolver404):
        is_reached = False
    message = "Include postsfilter_workflows.urls before postsfilter.urls, under the same prefix."
    return [] if is_reached else [checks.Error(message, id="postsfilter.E010")]
