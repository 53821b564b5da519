"""The settings page with its API tokens, and the API's docs."""

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.auth.tokens import SCOPES, create_token, revocable_tokens
from postsfilter.errors import InvalidInput, NotFound
from postsfilter.web.pages import Visit, page

# A new token's key waits in the session between the POST and the page that shows it.
_NEW_KEY = "postsfilter_new_token"
_LIFETIMES = {"": "Never", "7": "In 7 days", "30": "In 30 days", "90": "In 90 days", "365": "In a year"}


@page("GET", "POST", needs_login=True)
def settings(visit: Visit) -> HttpResponseBase:
    session = visit.request.session
    if visit.request.method == "POST":
        session[_NEW_KEY] = _create_token(visit)
        # Saved at once: after a double click, the browser follows the second request, which may finish first.
        session.save()
        return redirect("postsfilter:settings")
    context = {
        "section": "settings",
        "new_key": session.pop(_NEW_KEY, None),
        "lifetimes": _LIFETIMES,
        "tokens": revocable_tokens(visit.caller),
        "posts_url": visit.request.build_absolute_uri(visit.url("api-posts")),
    }
    return visit.render("settings", context)


def _create_token(visit: Visit) -> str:
    form = visit.request.POST
    # Release 0.1.0's form had a label alone, and its tokens had every scope.
    scopes = form.getlist("scope") if "days" in form else SCOPES
    if form.get("days", "") not in _LIFETIMES:
        raise InvalidInput("Choose one of the listed expiries.")
    return create_token(visit.caller, form.get("label", ""), scopes=scopes, days=int(form.get("days") or 0) or None)


@page("POST", needs_login=True)
def revoke_token(visit: Visit, token_id: int) -> HttpResponseBase:
    try:
        visit.caller.get(revocable_tokens(visit.caller), token_id).delete()
    except NotFound:
        raise NotFound("You have no such token. It may have been revoked already.") from None
    return redirect("postsfilter:settings")


@page("GET")
def api_docs(visit: Visit) -> HttpResponseBase:
    return visit.render("api_docs", {"section": "api"})
