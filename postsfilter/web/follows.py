"""Following a saved filter: the choices, the feed, and unsubscribing."""

from collections import defaultdict
from typing import Any, cast
from urllib.parse import urljoin

from cryptography.fernet import InvalidToken
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from postsfilter.content.encryption import cipher
from postsfilter.db.timeouts import time_limit
from postsfilter.errors import InvalidInput, NotFound
from postsfilter.follows import digests
from postsfilter.follows.feeds import build_feed
from postsfilter.follows.reading import find_follow, secret_path
from postsfilter.language import InvalidFilter
from postsfilter.models import Follow
from postsfilter.web.pages import Visit, page

_FORUM_ADDRESS = "postsfilter_forum_address"


def remember_forum_address(request: HttpRequest, address: str) -> None:
    """It stays in the session, encrypted, and is stored only if its owner asks for an e-mail."""
    request.session[_FORUM_ADDRESS] = cipher(_FORUM_ADDRESS).encrypt(address.encode()).decode()


def get_forum_address(visit: Visit) -> str:
    try:
        return cipher(_FORUM_ADDRESS).decrypt(visit.request.session.get(_FORUM_ADDRESS, "")).decode()
    except InvalidToken:
        return ""


def list_follows(visit: Visit) -> dict[int, dict[str, Any]]:
    """By saved filter, the visitor's feed address and e-mail."""
    follows: dict[int, dict[str, Any]] = defaultdict(dict)
    for each in Follow.objects.filter(user=visit.request.user.pk).defer("seen_ids"):
        if each.kind == Follow.Kind.FEED:
            follows[each.saved_filter_id]["feed"] = urljoin(visit.absolute_url("explorer"), secret_path(each, "feed"))
        else:
            follows[each.saved_filter_id]["email"] = each
    return follows


@page("POST", needs_login=True)
def follow(visit: Visit, saved_id: int) -> HttpResponseBase:
    saved, form, user = visit.caller.get(visit.caller.saved_filters(), saved_id), visit.request.POST, visit.request.user
    own = Follow.objects.filter(user=user.pk, saved_filter=saved)
    if form.get("feed") == "on":
        Follow.objects.get_or_create(user=cast(Any, user), saved_filter=saved, kind=Follow.Kind.FEED)
    elif form.get("feed") == "off":
        own.filter(kind=Follow.Kind.FEED).delete()
    elif form.get("email") == "":
        own.filter(kind__in=digests.KINDS).delete()
    elif form.get("email") in digests.KINDS:
        try:
            digests.subscribe(user, saved, form["email"], visit.absolute_url("explorer"), get_forum_address(visit))
        except InvalidFilter as error:
            raise InvalidInput(f"This filter cannot be run. {error}") from None
    else:
        raise InvalidInput("Choose a feed, or how often an e-mail comes.")
    return redirect(f"{reverse('postsfilter:saved')}#follow-{saved.pk}")


@page("GET", is_open=True)
def feed(visit: Visit, key: str) -> HttpResponseBase:
    if (followed := find_follow(key, "feed")) is None:
        raise NotFound("This feed's address has been revoked, or its filter deleted.")
    try:
        with time_limit():
            atom = build_feed(followed, visit.absolute_url("explorer"))
    except InvalidFilter as error:
        raise InvalidInput(f"This feed's filter cannot be run. {error}") from None
    headers = {"Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}
    return HttpResponse(atom.writeString("utf-8"), content_type=atom.content_type, headers=headers)


@page("GET", "POST", is_open=True, checks_csrf=False)
def unsubscribe(visit: Visit, key: str) -> HttpResponseBase:
    """A mail program posts here with no cookie, as RFC 8058 has it. A GET only asks, because scanners open links."""
    followed = find_follow(key, "unsubscribe")
    if followed and visit.request.method == "POST":
        followed.delete()
        followed = None
    return visit.render("follows/unsubscribe", {"follow": followed})
