"""Django system checks for PostsFilter's settings, plugins and database."""

from collections.abc import Sequence
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, router

from postsfilter import conf, discovery
from postsfilter.db.connection import forum_connection
from postsfilter.discourse.connection import clean_url
from postsfilter.errors import InvalidInput
from postsfilter.extensions.host import HOST_SOURCE
from postsfilter.extensions.registry import registry
from postsfilter.host.validation import find_mistakes
from postsfilter.models import Forum
from postsfilter.permissions.categories import CategoryTree
from postsfilter.permissions.exclusions import describe_unmatched
from postsfilter.text import analyser, upgrade
from postsfilter.text.backends import BACKENDS


@checks.register()
def check_plugins(**_: Any) -> list[checks.CheckMessage]:
    hint = "Mend or uninstall the plugin."
    return [checks.Error(failure, hint, id="postsfilter.E001") for failure in registry.failures]


@checks.register()
def check_yielded_order(**_: Any) -> list[checks.CheckMessage]:
    if (name := registry.built_in_order("relevance")) == "relevance":
        return []
    message = f"A plugin's order:relevance has the name of a built-in one, which is order:{name} on this site."
    return [checks.Warning(message, "Rename the plugin's order to give the name back.", id="postsfilter.W005")]


@checks.register()
def check_yielded_keys(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Warning(
            f"A plugin's filter {key}: has the key of a built-in one, which is {built_in_key}: on this site.",
            "The plugin keeps its key. Rename its filter to give the key back.",
            id="postsfilter.W005",
        )
        for key, built_in_key in registry.yielded_keys.items()
    ]


@checks.register()
def check_host_forum(**_: Any) -> list[checks.CheckMessage]:
    hint = "The page “Over your own models” lists what can be declared."
    return [checks.Error(mistake, hint, id="postsfilter.E030") for mistake in find_mistakes()]


@checks.register()
def check_settings(**_: Any) -> list[checks.CheckMessage]:
    messages: list[checks.CheckMessage] = []
    if not settings.USE_TZ:
        messages.append(checks.Error("PostsFilter needs USE_TZ = True.", id="postsfilter.E002"))
    if forum_connection().vendor not in BACKENDS:
        messages.append(checks.Error("PostsFilter runs on SQLite and PostgreSQL only.", id="postsfilter.E003"))
    if conf.language() not in analyser.languages():
        message = f"POSTSFILTER_LANGUAGE is {conf.language()!r}, which has no stemmer."
        messages.append(checks.Error(message, f"Use {', '.join(analyser.languages())}.", id="postsfilter.E004"))
    try:
        conf.time_zone()
    except (KeyError, ValueError, OSError):
        message = "POSTSFILTER_TIME_ZONE is not a time zone."
        messages.append(checks.Error(message, "Write it as Europe/Paris or UTC.", id="postsfilter.E005"))
    for name, default in conf.DEFAULTS.items():
        try:
            if isinstance(default, bool):
                conf.get_bool(name)
            elif isinstance(default, int):
                conf.get_number(name)
            elif name == "POSTSFILTER_CORS_ORIGINS":
                conf.cors_origins()
        except ImproperlyConfigured as error:
            messages.append(checks.Error(str(error), id="postsfilter.E006"))
    return messages


@checks.register()
def check_discourse_url(**_: Any) -> list[checks.CheckMessage]:
    """Only a warning, since all else works without the forum. It leaves out the value, which may hold a password."""
    try:
        if url := str(conf.setting("POSTSFILTER_DISCOURSE_URL") or "").strip():
            clean_url(url)
    except InvalidInput as error:
        return [checks.Warning("POSTSFILTER_DISCOURSE_URL is malformed.", str(error), id="postsfilter.W040")]
    return []


@checks.register()
def check_driver(**_: Any) -> list[checks.CheckMessage]:
    connection: Any = forum_connection()
    if connection.vendor != "postgresql" or connection.Database.__name__ == "psycopg":
        return []
    message = f"On PostgreSQL, PostsFilter needs psycopg 3, but Django is using {connection.Database.__name__}."
    hint = "Run: pip install 'django-postsfilter[postgres]'. Django then uses psycopg 3 with the same settings."
    return [checks.Error(message, hint, id="postsfilter.E011")]


@checks.register()
def check_routing(**_: Any) -> list[checks.CheckMessage]:
    """Replicas are refused: a write reads what it has just written, and a replica could grant revoked permissions."""
    alias = forum_connection().alias
    our_apps = ("postsfilter", *discovery.plugin_apps())
    models = [model for app in apps.get_app_configs() if app.name in our_apps for model in app.get_models()]
    misrouted = [model for model in models if {router.db_for_read(model), router.db_for_write(model)} != {alias}]
    if router.db_for_write(get_user_model()) != alias:
        misrouted.append(get_user_model())
    if not misrouted:
        return []
    message = f"PostsFilter writes to the database {alias!r}, but {misrouted[0]._meta.label} is routed to another."
    hint = "Route its reads and writes, those of its plugins, and the user model's writes to one database."
    return [checks.Error(message, hint, id="postsfilter.E008")]


@checks.register(checks.Tags.database)
def check_forum(databases: Sequence[str] | None = None, **_: Any) -> list[checks.CheckMessage]:
    if forum_connection().alias not in (databases or ()) or check_driver():
        return []
    try:
        categories = CategoryTree.load()
        forum = Forum.load()
        is_index_old = upgrade.is_due()
    except DatabaseError:
        # `migrate` runs this check before it makes the tables.
        return []
    messages: list[checks.CheckMessage] = [
        checks.Warning(describe_unmatched(entry), "Use a slug, name, id or path.", id="postsfilter.W001")
        for entry in conf.excluded_categories()
        if not categories.find(entry)
    ]
    if forum.index_language != conf.language():
        message = f"Keywords are still stemmed as {forum.index_language}, not {conf.language()}."
        messages.append(checks.Warning(message, "Run the reindex command.", id="postsfilter.W002"))
    if registry.host_forums and forum.live_source != HOST_SOURCE:
        message = "The project's models are declared as the forum, but this database does not follow them yet."
        messages.append(checks.Warning(message, "Run the sync command.", id="postsfilter.W030"))
    if forum.live_source == HOST_SOURCE and not registry.host_forums:
        message = "This database mirrors models that are no longer declared, so its permissions are out of date."
        messages.append(checks.Warning(message, "Call registry.add_host_forum again.", id="postsfilter.W031"))
    if is_index_old:
        message = "The keyword index's upgrade is unfinished. Searches work, but not yet in every new way."
        messages.append(checks.Warning(message, "The migrate command finishes it.", id="postsfilter.W004"))
    return messages
