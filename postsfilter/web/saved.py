"""The page of saved filters."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.confirmation import Unconfirmed
from postsfilter.errors import Conflict, InvalidInput, NotFound
from postsfilter.language import BadValue, InvalidFilter, term
from postsfilter.language.numbers import parse_integer
from postsfilter.models import SavedFilter
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from postsfilter.saved_filters.dependents import protecting_dependents
from postsfilter.web.pages import Visit, page

Draft = dict[str, Any]

_STALE = "Nothing was saved or deleted. The form now has that change as well as yours: check it, and try again."
_GONE = "This filter has been deleted, or is no longer shared with you. You can save your copy as a new one."


@page("GET", "POST", needs_login=True)
def saved_filters(visit: Visit) -> HttpResponseBase:
    if visit.request.method != "POST":
        return _list(visit)
    draft = _sent(visit)
    try:
        create_saved_filter(visit.caller, **draft)
    except (InvalidInput, InvalidFilter) as error:
        return _list(visit, 400, {**draft, "error": str(error)})
    return redirect("postsfilter:saved")


@page("POST", needs_login=True)
def change(visit: Visit, saved_id: int) -> HttpResponseBase:
    form, draft, revision = visit.request.POST, _sent(visit), _revision(visit)
    original, is_deleting = _sent(visit, "was_"), "delete" in form
    kept = {**draft, "was": original, "revision": revision}
    try:
        with protecting_dependents(visit.caller, saved_id, form.get("delete" if is_deleting else "confirmation", "")):
            if is_deleting:
                delete_saved_filter(visit.caller, saved_id, revision=revision)
            else:
                change_saved_filter(visit.caller, saved_id, **draft, revision=revision)
    except (InvalidInput, InvalidFilter) as error:
        return _list(visit, 400, {**kept, "error": str(error)}, saved_id)
    except Unconfirmed as question:
        return _list(visit, 409, {**kept, "question": question, "is_deleting": is_deleting}, saved_id)
    except Conflict as error:
        # Only what was edited is kept: an untouched field would undo the other change.
        edited = {name: value for name, value in draft.items() if value != original[name]}
        current = _stored(visit.caller.get(visit.caller.saved_filters(), saved_id))
        return _list(visit, 409, {**current, **edited, "error": f"{error} {_STALE}"}, saved_id)
    except NotFound:
        return _list(visit, 404, {**draft, "shared": False, "error": _GONE})
    return redirect("postsfilter:saved")


def _sent(visit: Visit, prefix: str = "") -> Draft:
    form = visit.request.POST
    texts = {name: form.get(prefix + name, "").replace("\r\n", "\n") for name in ("name", "query")}
    return {**texts, "shared": bool(form.get(f"{prefix}shared"))}


def _revision(visit: Visit) -> int | None:
    text = visit.request.POST.get("revision")
    try:
        return parse_integer(text) if text else None
    except BadValue:
        raise InvalidInput("This form is damaged. Open the page again.") from None


def _stored(saved: SavedFilter) -> Draft:
    fields = {"name": saved.name, "query": saved.query.replace("\r\n", "\n"), "shared": saved.shared}
    return {**fields, "was": fields, "revision": saved.revision}


def _list(
    visit: Visit, status: int = 200, refused: Draft | None = None, refused_id: int | None = None
) -> HttpResponseBase:
    """A refused form comes back as it was filled in."""
    rows = [
        {
            "saved": saved,
            "link": visit.url("explorer", q=saved.query),
            "term": str(term("saved", saved.name)),
            # An import may have renamed or hidden something that it names.
            "found": PostsFilter(saved.query, visit.caller),
            "may_change": visit.caller.is_admin or saved.owner == visit.caller.member,
            "draft": refused if saved.pk == refused_id else _stored(saved),
        }
        for saved in visit.caller.saved_filters().select_related("owner").order_by("key", "id")
    ]
    context = {"section": "saved", "rows": rows, "new_draft": None if refused_id else refused}
    return visit.render("saved", context, status)
