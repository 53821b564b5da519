"""The settings page with its API tokens, and the API's docs."""

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.auth.tokens import create_token, revocable_tokens
from postsfilter.errors import NotFound
from postsfilter.web.pages import Visit, page

# A new token's key waits in the session between the POST and the page that shows it.
_NEW_KEY = "postsfilter_new_token"


@page("GET", "POST", needs_login=True)
def settings(visit: Visit) -> HttpResponseBase:
    session = visit.request.session
    if visit.request.method == "POST":
        session[_NEW_KEY] = create_token(visit.caller, visit.request.POST.get("label", ""))
        # Saved at once: after a double click, the browser follows the second request, which may finish first.
        session.save()
        return redirect("postsfilter:settings")
    context = {
        "section": "settings",
        "new_key": session.pop(_NEW_KEY, None),
        "tokens": revocable_tokens(visit.caller),
        "posts_url": visit.request.build_absolute_uri(visit.url("api-posts")),
    }
    return visit.render("settings", context)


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
