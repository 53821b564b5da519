"""The settings page with its API tokens, and the API's docs."""

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.tokens import create_token, revocable_tokens
from postsfilter.web.pages import Visit, page


@page("GET", "POST", needs_login=True)
def settings(visit: Visit) -> HttpResponseBase:
    is_post = visit.request.method == "POST"
    context = {
        "section": "settings",
        "new_key": create_token(visit.caller, visit.request.POST.get("label", "")) if is_post else None,
        "tokens": revocable_tokens(visit.caller),
        "posts_url": visit.request.build_absolute_uri(visit.url("api-posts")),
    }
    return visit.render("settings", context)


@page("POST", needs_login=True)
def revoke_token(visit: Visit, token_id: int) -> HttpResponseBase:
    visit.caller.get(revocable_tokens(visit.caller), token_id).delete()
    return redirect("postsfilter:settings")


@page("GET")
def api_docs(visit: Visit) -> HttpResponseBase:
    return visit.render("api_docs", {"section": "api"})
