"""The dashboard's page, the fragments that fill in its cards, and the choice of saved filters."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from postsfilter.db.timeouts import time_limit
from postsfilter.errors import InvalidInput, NotFound, PostsFilterError
from postsfilter.language import term
from postsfilter.models import SavedFilter
from postsfilter.results.totals import TimeBudget
from postsfilter.saved_filters.dashboard import choose, list_choices
from postsfilter.web.dashboard.cards import BUILT_IN_CARDS, Card, Source, saved_card
from postsfilter.web.dashboard.selection import PERIODS, newest_day, read_selection, today
from postsfilter.web.pages import Visit, page

MAX_SAVED_CARDS = 24
_SUGGESTED_GROUPS = 50


@page("GET")
def dashboard(visit: Visit) -> HttpResponseBase:
    with time_limit():
        newest = newest_day(visit)
    selection = read_selection(visit, newest or today())
    errors = selection.errors
    choices = list_choices(visit.guardian, visit.request.user)
    shown = [saved for saved, is_shown in choices if is_shown]
    context: dict[str, Any] = {
        "section": "dashboard",
        "selection": selection,
        "periods": PERIODS,
        "newest": newest,
        "today": today(),
        "errors": errors,
        "groups": [
            str(term("group", group.name)) for group in visit.guardian.groups().order_by("key")[:_SUGGESTED_GROUPS]
        ],
        "choices": choices,
        "omitted": max(len(shown) - MAX_SAVED_CARDS, 0),
        "max_cards": MAX_SAVED_CARDS,
    }
    if newest and not errors:
        source = Source(visit, selection)
        is_lazy = TimeBudget(enabled="totals" not in visit.request.GET).has_deadline
        fill = _placeholder if is_lazy else _read_card
        with time_limit():
            context["cards"] = [fill(card, source) for card in BUILT_IN_CARDS]
            context["saved_cards"] = [fill(saved_card(saved), source) for saved in shown[:MAX_SAVED_CARDS]]
    return visit.render("dashboard/page", context, status=400 if errors else 200)


@page("GET")
def card_fragment(visit: Visit, group: str) -> HttpResponseBase:
    source = Source(visit, read_selection(visit, today()))
    if source.selection.errors:
        raise InvalidInput(" ".join(source.selection.errors))
    cards = [card for card in BUILT_IN_CARDS if card.group == group] or [saved_card(_find_saved(visit, group))]
    with time_limit():
        filled = [_read_card(card, source) for card in cards]
    return visit.render("dashboard/cards", {"cards": filled, "selection": source.selection})


@page("POST", needs_login=True)
def choose_filter(visit: Visit, saved_id: int) -> HttpResponseBase:
    choose(visit.caller, visit.request.user, saved_id, shown="show" in visit.request.POST)
    return redirect(reverse("postsfilter:dashboard", query=visit.request.GET, fragment="saved-filters"))


def _find_saved(visit: Visit, group: str) -> SavedFilter:
    number = group.removeprefix("saved-")
    if number == group or not number.isdecimal() or len(number) > 18:
        raise NotFound("There is no such card.")
    return visit.guardian.get(visit.guardian.saved_filters(), int(number))


def _placeholder(card: Card, source: Source) -> dict[str, Any]:
    parameters = source.selection.parameters
    # The cards must cover the page's period, even if a newer post comes in between.
    last_day = {"until": source.selection.last_day.isoformat()}
    return {
        "card": card,
        "pending": source.visit.url("dashboard-card", card.group, **parameters | last_day),
        "wait_link": source.visit.url("dashboard", **parameters, totals="wait"),
    }


def _read_card(card: Card, source: Source) -> dict[str, Any]:
    """A card that fails says why, and leaves the others standing."""
    try:
        # On PostgreSQL, only a limit of its own lets the next card go on after this one has timed out.
        with time_limit():
            return {"card": card, **card.read(source)}
    except PostsFilterError as error:
        return {"card": card, "error": error}
