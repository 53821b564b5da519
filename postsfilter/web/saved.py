"""The page of saved filters."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.confirmation import Unconfirmed
from postsfilter.errors import Conflict, InvalidInput, NotFound
from postsfilter.follows.digests import explain_unavailable
from postsfilter.language import BadValue, InvalidFilter, term
from postsfilter.language.numbers import parse_integer
from postsfilter.models import SavedFilter
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from postsfilter.saved_filters.dependents import protecting_dependents
from postsfilter.web.follows import get_forum_address, list_follows
from postsfilter.web.pages import Visit, page

Draft = dict[str, Any]

_STALE_MESSAGE = "Nothing was saved or deleted. The form now has that change as well as yours: check it, and try again."
_DELETED_MESSAGE = "This filter has been deleted, or is no longer shared with you. You can save your copy as a new one."


@page("GET", "POST", needs_login=True)
def saved_filters(visit: Visit) -> HttpResponseBase:
    if visit.request.method != "POST":
        return _render_list(visit)
    draft = _posted_draft(visit)
    try:
        create_saved_filter(visit.caller, **draft)
    except (InvalidInput, InvalidFilter) as error:
        return _render_list(visit, 400, {**draft, "error": str(error)})
    return redirect("postsfilter:saved")


@page("POST", needs_login=True)
def change(visit: Visit, saved_id: int) -> HttpResponseBase:
    form = visit.request.POST
    draft, original = _posted_draft(visit), _posted_draft(visit, "was_")
    revision = _posted_revision(visit)
    is_deleting = "delete" in form
    unsaved = {**draft, "was": original, "revision": revision}
    try:
        with protecting_dependents(visit.caller, saved_id, form.get("delete" if is_deleting else "confirmation", "")):
            if is_deleting:
                delete_saved_filter(visit.caller, saved_id, revision=revision)
            else:
                change_saved_filter(visit.caller, saved_id, **draft, revision=revision)
    except (InvalidInput, InvalidFilter) as error:
        return _render_list(visit, 400, {**unsaved, "error": str(error)}, saved_id)
    except Unconfirmed as question:
        return _render_list(visit, 409, {**unsaved, "question": question, "is_deleting": is_deleting}, saved_id)
    except Conflict as error:
        # Only what was edited is kept: an untouched field would undo the other change.
        edited = {name: value for name, value in draft.items() if value != original[name]}
        current = _stored_draft(visit.caller.get(visit.caller.saved_filters(), saved_id))
        return _render_list(visit, 409, {**current, **edited, "error": f"{error} {_STALE_MESSAGE}"}, saved_id)
    except NotFound:
        return _render_list(visit, 404, {**draft, "shared": False, "error": _DELETED_MESSAGE})
    return redirect("postsfilter:saved")


def _posted_draft(visit: Visit, prefix: str = "") -> Draft:
    form = visit.request.POST
    texts = {name: form.get(prefix + name, "").replace("\r\n", "\n") for name in ("name", "query")}
    return {**texts, "shared": bool(form.get(f"{prefix}shared"))}


def _posted_revision(visit: Visit) -> int | None:
    text = visit.request.POST.get("revision")
    try:
        return parse_integer(text) if text else None
    except BadValue:
        raise InvalidInput("This form is damaged. Open the page again.") from None


def _stored_draft(saved: SavedFilter) -> Draft:
    fields = {"name": saved.name, "query": saved.query.replace("\r\n", "\n"), "shared": saved.shared}
    return {**fields, "was": fields, "revision": saved.revision}


def _render_list(
    visit: Visit, status: int = 200, rejected: Draft | None = None, rejected_id: int | None = None
) -> HttpResponseBase:
    """Render the page. A rejected form is shown again with the user's input."""
    follows = list_follows(visit)
    rows = [
        {
            "saved": saved,
            "follows": follows[saved.pk],
            "link": visit.url("explorer", q=saved.query),
            "term": str(term("saved", saved.name)),
            # For its warnings: an import may have renamed or hidden something that the query names.
            "posts_filter": PostsFilter(saved.query, visit.caller),
            "may_change": visit.caller.is_admin or saved.owner == visit.caller.member,
            "draft": rejected if saved.pk == rejected_id else _stored_draft(saved),
        }
        for saved in visit.caller.saved_filters().select_related("owner").order_by("key", "id")
    ]
    context: dict[str, Any] = {"section": "saved", "rows": rows, "new_draft": None if rejected_id else rejected}
    context["no_email"] = explain_unavailable(visit.request.user, get_forum_address(visit))
    return visit.render("saved", context, status)
