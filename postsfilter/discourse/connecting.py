"""What the Connect page does: prepare a connection, start its sync, change its secrets, and disconnect."""

import secrets
from dataclasses import replace
from typing import Any

from django.utils import timezone

from postsfilter import conf
from postsfilter.content.validation import clean_line
from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.discourse.connection import (
    MAX_SECRET_CHARACTERS,
    Connection,
    apply_environment,
    clean_url,
    find_overrides,
    load_stored_connection,
    store_connection,
)
from postsfilter.discourse.page_client import PageClient
from postsfilter.discourse.status import DISCONNECTED_SOURCE, DISCOURSE_SOURCE, get_status
from postsfilter.discourse.sync import SYNC_TASK
from postsfilter.discourse.sync.starting import begin_sync
from postsfilter.discourse.watch import WATCH_TASK
from postsfilter.errors import Conflict, InvalidInput
from postsfilter.models import DiscourseSettings, Forum, LoginNonce, SyncState, TaskState

MAX_USERNAME_CHARACTERS = 100


def prepare(url: str, api_key: str, api_username: str, *, uses_data_explorer: bool, keeps_key: bool) -> Connection:
    """Check what was typed. An empty key means the stored one, but only at the address that it was stored for."""
    overrides = find_overrides()
    url = clean_url(str(conf.setting(overrides["url"])) if "url" in overrides else url)
    api_key = "" if "api_key" in overrides else api_key.strip()
    if len(api_key) > MAX_SECRET_CHARACTERS or not all("!" <= character <= "~" for character in api_key):
        raise InvalidInput(f"An API key has no spaces or accents, and up to {MAX_SECRET_CHARACTERS} characters.")
    if api_key and not keeps_key:
        raise InvalidInput("Either give a key, or choose to use none.")
    return Connection(
        url,
        api_key or (_stored_for(url).api_key if keeps_key else ""),
        clean_line("The API username", api_username.strip() or "system", MAX_USERNAME_CHARACTERS),
        uses_data_explorer=uses_data_explorer,
    )


def in_effect(entered: Connection) -> Connection:
    """Return the connection that the sync would use if this one were stored."""
    connection = apply_environment(entered)
    if connection is None or connection.url != entered.url:
        raise Conflict("POSTSFILTER_DISCOURSE_URL now names another forum. Test the connection again.")
    return connection


def connect(entered: Connection, *, replace_forum: bool = False, same_forum: bool = False) -> None:
    """Store the connection, and have a worker sync at once. If `begin_sync` raises, nothing has changed."""
    with PageClient(in_effect(entered)) as client:
        begin_sync(client, replace=replace_forum, same_forum=same_forum)
    with write_transaction():
        lock_names()
        # Another forum must not know the secrets of the last one.
        stored = _stored_for(entered.url)
        webhook_secret = stored.webhook_secret or _new_secret()
        store_connection(replace(entered, webhook_secret=webhook_secret, login_secret=stored.login_secret))
        # A new key should not wait for the pause that the old one has earned.
        for name in (SYNC_TASK, WATCH_TASK):
            fields = {"due_at": timezone.now(), "failures": 0, "error": ""}
            TaskState.objects.update_or_create(name=name, defaults=fields)
        SyncState.objects.update(error="")


def set_secret(name: str, *, is_on: bool) -> None:
    """Generate a new `webhook_secret` or `login_secret`, or remove it."""
    if setting := find_overrides().get(name):
        raise Conflict(f"{setting} sets this secret, so it cannot be changed here.")
    with write_transaction():
        lock_names()
        status, connection = get_status(), apply_environment(load_stored_connection())
        if status is None or connection is None or connection.url != status.url:
            raise Conflict("No forum is connected.")
        fields: dict[str, Any] = {name: _new_secret() if is_on else ""}
        store_connection(replace(_stored_for(status.url), **fields))


def disconnect() -> None:
    """Stop the sync, and forget the key and the secrets. The mirror stays, and a later sync carries on with it."""
    with write_transaction():
        Forum.objects.filter(live_source=DISCOURSE_SOURCE).update(live_source=DISCONNECTED_SOURCE)
        # The gap is the admin's own doing, so it is not reported when they connect again.
        SyncState.objects.update(warned_at=timezone.now(), error="")
        TaskState.objects.filter(name__in=(SYNC_TASK, WATCH_TASK)).delete()
        DiscourseSettings.objects.all().delete()
        LoginNonce.objects.all().delete()


def _stored_for(url: str) -> Connection:
    stored = load_stored_connection()
    return stored if stored and stored.url == url else Connection(url)


def _new_secret() -> str:
    return secrets.token_hex(24)
