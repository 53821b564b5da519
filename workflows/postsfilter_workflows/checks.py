"""System checks of what workflows need from a host project, and of what plugins have added to them."""

from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.db import DEFAULT_DB_ALIAS, DatabaseError, router
from django.urls import NoReverseMatch, Resolver404, get_script_prefix, resolve, reverse

from postsfilter.db import forum_connection
from postsfilter.extensions import registry
from postsfilter.models import Forum
from postsfilter_workflows.gallery import build_template
from postsfilter_workflows.models import Run
from postsfilter_workflows.nodes.registry import RESERVED_TYPES
from postsfilter_workflows.services.validation import validate_workflow


@checks.register()
def check_database(**_: Any) -> list[checks.CheckMessage]:
    """A post and the run's record of it are written in one transaction, which the engine opens on `default`."""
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
    """The editor's routes lie under the core's API, whose catch-all would answer them with 404 if it came first."""
    if not getattr(settings, "ROOT_URLCONF", None):
        return []
    try:
        reverse("postsfilter_workflows:list")
    except NoReverseMatch:
        return []
    try:
        root = reverse("postsfilter:explorer").removeprefix(get_script_prefix())
        is_reachable = resolve(f"/{root}api/workflows/").app_name == "postsfilter_workflows"
    except (NoReverseMatch, Resolver404):
        is_reachable = False
    message = "Include postsfilter_workflows.urls before postsfilter.urls, under the same prefix."
    return [] if is_reachable else [checks.Error(message, id="postsfilter.E010")]


@checks.register()
def check_node_types(**_: Any) -> list[checks.CheckMessage]:
    message = "A plugin's node type {!r} needs a name of its own that begins with action:."
    return [
        checks.Error(message.format(name), id="postsfilter.E007")
        for name in registry.node_types
        if name in RESERVED_TYPES or not name.startswith("action:")
    ]


@checks.register()
def check_templates(databases: Any = None, **_: Any) -> list[checks.CheckMessage]:
    """A template that is a function may read the database, so it is called only when the check may use that."""
    errors: list[checks.CheckMessage] = []
    for key, template in registry.templates.items():
        if callable(template.workflow) and DEFAULT_DB_ALIAS not in (databases or ()):
            continue
        try:
            validate_workflow(build_template(key), against_forum=False).raise_errors()
        except DatabaseError:
            continue  # `migrate` runs the checks before it makes the tables.
        except Exception as error:
            message = f"The template {key!r} is not a valid workflow. {type(error).__name__}: {error}"
            errors.append(checks.Error(message, id="postsfilter.E014"))
    return errors
