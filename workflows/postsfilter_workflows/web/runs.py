"""A run's page: each node's items, log and timing."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter import markup, posting
from postsfilter.addresses import site_root
from postsfilter.api.base import path_id
from postsfilter.html_cost import TooComplex
from postsfilter.web.pages import Visit
from postsfilter_workflows import runs
from postsfilter_workflows.expressions import as_text
from postsfilter_workflows.items import read_items
from postsfilter_workflows.models import UNFINISHED, NodeRun, Run
from postsfilter_workflows.web import admin_page

_ITEMS_SHOWN = 20
_MOST_COLUMNS = 30
_JSON_CHARACTERS = 200_000
_COOKED_CHARACTERS = 20_000


@admin_page("GET", "POST")
def run_detail(visit: Visit, run_id: int) -> HttpResponseBase:
    run = visit.caller.get(Run.objects.all(), run_id)
    if visit.request.method == "POST":
        if "cancel" in visit.request.POST:
            runs.cancel(run)
        elif "delete_post" in visit.request.POST:
            posting.delete_post(visit.caller, path_id(visit.request.POST["delete_post"]))
            return redirect("postsfilter_workflows:list")
        else:
            runs.retry(run.pk)
        return redirect("postsfilter_workflows:run", run.pk)
    chosen, offset = visit.request.GET.get("node"), visit.request.GET.get("offset", "")
    start = int(offset) if offset.isdecimal() and len(offset) < 10 else 0
    is_withheld = runs.is_withheld(run)
    nodes = [
        {"row": row, "count": sum(row.outputs.values()), "is_open": row.name == chosen}
        | ({} if is_withheld else _items(row, start if row.name == chosen else 0))
        for row in runs.node_runs(run)
    ]
    context = {
        "section": "workflows",
        "run": run,
        "nodes": nodes,
        "is_unfinished": run.status in UNFINISHED,
        "withheld": is_withheld and runs.WITHHELD,
    }
    return visit.render("workflows/run", context)


def _items(row: NodeRun, offset: int) -> dict[str, Any]:
    count = sum(row.outputs.values())
    items = list(islice(read_items(row, offset=offset), _ITEMS_SHOWN)) if count else []
    cells = [dict(_cells(item["json"])) for item in items]
    columns = list(dict.fromkeys(name for each in cells for name in each))[:_MOST_COLUMNS]
    made = (item["json"]["post"] for item in items if item["json"].get("delivered_to") and not row.run.dry_run)
    text = json.dumps(items, indent=2, ensure_ascii=False)
    return {
        "span": f", {offset + 1:,} to {offset + len(items):,}" * (count > len(items)),
        "cooked": _cooked(items[0]["json"].get("text")) if count == len(items) == 1 else "",
        "columns": columns,
        "table": [[each.get(name, "") for name in columns] for each in cells],
        "json": text[:_JSON_CHARACTERS] + "\n…" * (len(text) > _JSON_CHARACTERS),
        "links": [link for post in made if isinstance(post, dict) and (link := _link(post))],
        "earlier": offset and "?" + urlencode({"node": row.name, "offset": max(offset - _ITEMS_SHOWN, 0)}),
        "later": offset + _ITEMS_SHOWN < count and "?" + urlencode({"node": row.name, "offset": offset + _ITEMS_SHOWN}),
    }


def _cooked(text: object) -> str:
    """A report as its readers would see it."""
    if isinstance(text, str):
        with suppress(TooComplex):
            return markup.cook(text[:_COOKED_CHARACTERS] + " …" * (len(text) > _COOKED_CHARACTERS))
    return ""


def _link(post: dict[str, Any]) -> str | None:
    url = str(post.get("post_url"))
    return url if url.startswith((f"{site_root()}/t/", "https://", "http://")) else None


def _cells(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", as_text(each)) for inner, each in value.items())
        else:
            yield name, as_text(value)
