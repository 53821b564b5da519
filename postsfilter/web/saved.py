"""The page of saved filters."""

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.errors import InvalidInput
from postsfilter.language import InvalidFilter, term
from postsfilter.query import PostsFilter
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from postsfilter.web.pages import Visit, page


@page("GET", "POST", needs_login=True)
def saved_filters(visit: Visit) -> HttpResponseBase:
    if visit.request.method != "POST":
        return _list(visit)
    draft = _draft(visit)
    try:
        create_saved_filter(visit.caller, draft["name"], draft["query"], shared=bool(draft["shared"]))
    except (InvalidInput, InvalidFilter) as error:
        return _list(visit, {**draft, "error": str(error)})
    return redirect("postsfilter:saved")


@page("POST", needs_login=True)
def change(visit: Visit, saved_id: int) -> HttpResponseBase:
    draft = _draft(visit)
    try:
        if "delete" in visit.request.POST:
            delete_saved_filter(visit.caller, saved_id)
        else:
            change_saved_filter(
                visit.caller, saved_id, name=draft["name"], query=draft["query"], shared=bool(draft["shared"])
            )
    except (InvalidInput, InvalidFilter) as error:
        return _list(visit, {**draft, "error": str(error)}, saved_id)
    return redirect("postsfilter:saved")


def _draft(visit: Visit) -> dict[str, str]:
    return {name: visit.request.POST.get(name, "").replace("\r\n", "\n") for name in ("name", "query", "shared")}


def _list(visit: Visit, refused: dict[str, str] | None = None, refused_id: int | None = None) -> HttpResponseBase:
    """A refused form comes back as it was filled in."""
    rows = [
        {
            "saved": saved,
            "link": visit.url("explorer", q=saved.query),
            "term": str(term("saved", saved.name)),
            # An import may have renamed or hidden something that it names.
            "found": PostsFilter(saved.query, visit.caller),
            "may_change": visit.caller.is_admin or saved.owner == visit.caller.member,
            "draft": refused if saved.pk == refused_id else saved,
        }
        for saved in visit.caller.saved_filters().select_related("owner").order_by("key", "id")
    ]
    context = {"section": "saved", "rows": rows, "new_draft": None if refused_id else refused}
    return visit.render("saved", context, status=400 if refused else 200)
