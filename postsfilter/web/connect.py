"""The Connect page: test an address and a key, connect, follow the first load, and set up webhooks and logins."""

from dataclasses import replace
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.http import HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from postsfilter import conf
from postsfilter.confirmation import fingerprint
from postsfilter.discourse import connecting, probing, watch
from postsfilter.discourse.connection import Connection, find_overrides, get_connection, load_stored_connection
from postsfilter.discourse.errors import DiscourseError, HoldsPrivatePosts
from postsfilter.discourse.status import get_status
from postsfilter.errors import Conflict, InvalidInput
from postsfilter.extensions.registry import registry
from postsfilter.models import Forum
from postsfilter.people.logins import are_managed_here
from postsfilter.permissions.guardian import permission_denied
from postsfilter.sources.errors import SourceError
from postsfilter.web import connect_drafts
from postsfilter.web.connect_drafts import Draft
from postsfilter.web.pages import Visit, page

_SUCCESS_MESSAGES = {
    "connect": "The connection was saved.",
    "disconnect": "The forum was disconnected.",
    "webhook_secret": "The webhook has a new secret. Enter it on the forum.",
    "login_secret": "The forum login has a new secret. Enter it on the forum.",
    "login_off": "The forum login was turned off. Those who are logged in stay so.",
}
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


@sensitive_post_parameters("api_key")
@sensitive_variables()
@page("GET", "POST", needs_login=True)
def connect(visit: Visit) -> HttpResponseBase:
    if not visit.may_connect:
        reason = "This project's own models are its forum." if registry.host_forums else ""
        raise permission_denied(visit.caller, reason or "Only a superuser of this site may connect a forum.")
    request, form = visit.request, visit.request.POST
    if request.method != "POST":
        return _render(visit, {"done": _SUCCESS_MESSAGES.get(request.GET.get("done", ""))})
    action = form.get("change", "")
    try:
        if action == "test":
            _test(visit, form)
        elif action == "cancel":
            connect_drafts.discard(request)
        elif form.get("revision") != _revision():
            raise Conflict("The connection has changed since you opened the page, so nothing was done. Try again.")
        elif action == "connect":
            if question := _connect(visit, form):
                return _render(visit, {"question": question}, 409)
        else:
            _change(action)
    except (Conflict, InvalidInput, DiscourseError) as error:
        # Everything that was typed comes back, but for the key.
        typed = {name: form.get(name, "") for name in ("url", "api_username", "uses_data_explorer", "no_key")}
        outcome = {"error": str(error), "typed": typed if action == "test" else None}
        return _render(visit, outcome, 409 if isinstance(error, Conflict) else 400)
    return redirect(visit.url("connect", done=action if action in _SUCCESS_MESSAGES else ""))


def _test(visit: Visit, form: QueryDict) -> None:
    connect_drafts.discard(visit.request)
    entered = connecting.prepare(
        *(form.get(name, "") for name in ("url", "api_key", "api_username")),
        uses_data_explorer="uses_data_explorer" in form,
        keeps_key="no_key" not in form,
    )
    findings = probing.probe(connecting.in_effect(entered))
    if findings.lacks_data_explorer:
        entered = replace(entered, uses_data_explorer=False)
    connect_drafts.keep(visit.request, Draft(entered, findings))


def _connect(visit: Visit, form: QueryDict) -> str:
    """Return the name of the question that the admin must answer first, if there is one."""
    draft = connect_drafts.load(visit.request)
    if draft is None or draft.id != form.get("draft") or not draft.findings.can_sync:
        raise Conflict("That test has expired, or a newer one has replaced it, so nothing was done.")
    choice = form.get("choice")
    try:
        connecting.connect(draft.connection, replace_forum=choice == "replace", same_forum=choice == "same_forum")
    except HoldsPrivatePosts:
        return "private_posts"
    except SourceError:
        if choice:
            raise
        return "different_forum"
    connect_drafts.discard(visit.request)
    return ""


def _change(action: str) -> None:
    if action == "disconnect":
        connecting.disconnect()
    elif action in ("webhook_secret", "login_secret"):
        connecting.set_secret(action, is_on=True)
    elif action == "login_off":
        connecting.set_secret("login_secret", is_on=False)
    else:
        raise InvalidInput("This form is damaged. Open the page again.")


def _revision() -> str:
    """Changes with the connection and the forum, so that an old tab cannot delete a forum that it never showed."""
    stored, forum = load_stored_connection(), Forum.load()
    return fingerprint(stored and vars(stored), forum.imported_at, forum.live_source)


def _render(visit: Visit, outcome: dict[str, Any], status: int = 200) -> HttpResponseBase:
    context = {"section": "connect", "revision": _revision(), **_connection_context(), **_progress_context()}
    if draft := connect_drafts.load(visit.request):
        context |= _draft_context(draft)
    hook_url = visit.absolute_url("discourse-hook")
    context |= {"hook_url": hook_url, "own_host": urlsplit(hook_url).hostname, "is_host": not are_managed_here()}
    context["is_local"] = context["own_host"] in _LOOPBACK_HOSTS
    context["fields"] = outcome.get("typed") or context["fields"]
    return visit.render("connect/page", context | outcome, status)


def _connection_context() -> dict[str, Any]:
    """The template never gets the connection itself, as that holds the key."""
    overrides = find_overrides()
    try:
        connection, setting_error = get_connection() or Connection(""), ""
    except InvalidInput as error:
        connection, setting_error = Connection(""), f"POSTSFILTER_DISCOURSE_URL is malformed. {error}"
    fields = {name: getattr(connection, name) for name in ("url", "api_username", "uses_data_explorer")}
    fields["api_username"] = conf.setting("POSTSFILTER_DISCOURSE_API_USERNAME") or connection.api_username
    if "uses_data_explorer" in overrides:
        fields["uses_data_explorer"] = conf.get_bool(overrides["uses_data_explorer"])
    return {
        "overrides": overrides,
        "setting_error": setting_error,
        "ignores_key_setting": "url" not in overrides and bool(conf.setting("POSTSFILTER_DISCOURSE_API_KEY")),
        "current": fields,
        "fields": fields,
        "has_key": bool(connection.api_key),
        **{name: "" if name in overrides else getattr(connection, name) for name in ("webhook_secret", "login_secret")},
    }


def _progress_context() -> dict[str, Any]:
    if (status := get_status()) is None:
        return {}
    seconds = status.seconds_left
    stale_seconds = conf.get_number("POSTSFILTER_SYNC_STALE_MINUTES") * 60
    return {
        "is_connected": True,
        "lacks_worker": watch.lacks_worker(),
        "passes_are_too_rare": conf.get_number("POSTSFILTER_SYNC_SECONDS") >= stale_seconds,
        "percent": int(status.fraction_done * 100),
        "ends_soon": seconds is not None and seconds < 60,
        "ends_at": seconds and timezone.now() + timedelta(seconds=seconds + 1),
    }


def _draft_context(draft: Draft) -> dict[str, Any]:
    entered, address = draft.connection, urlsplit(draft.connection.url)
    has_key = bool(entered.api_key) or "api_key" in find_overrides()
    tested = {
        "id": draft.id,
        "url": entered.url,
        "has_key": has_key,
        "is_unencrypted": has_key and address.scheme == "http" and address.hostname not in _LOOPBACK_HOSTS,
    }
    return {"tested": tested, "findings": draft.findings}
