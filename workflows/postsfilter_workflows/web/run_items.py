"""A node's items as a run's page shows them: a page of each output, as a table and as JSON."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict

from postsfilter.content import TooComplex, cook, site_root
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.models import NodeRun
from postsfilter_workflows.nodes.registry import node_types
from postsfilter_workflows.scripting.expressions import stringify
from postsfilter_workflows.services import runs

_PAGE_SIZE = 20
_MAX_COLUMNS = 30
_JSON_CHARACTERS = 200_000
_COOKED_CHARACTERS = 20_000


def outputs_context(row: NodeRun, definition: Definition, query: QueryDict) -> Iterator[dict[str, Any]]:
    """One entry for each output, even an empty branch. `query` may choose a later page of one of them."""
    node_type = node_types().get(definition.by_name[row.name].type)
    names = node_type.outputs if node_type else tuple(row.outputs)
    offset = query.get("offset", "")
    start = int(offset) if offset.isdecimal() and len(offset) < 10 else 0
    if not row.finished_at or (row.error and not row.outputs):
        return
    for name in names:
        is_chosen = query.get("node") == row.name and query.get("output", name) == name
        connections = (connection for connection in definition.connections if connection.source == row.name)
        yield {
            "side": name if len(names) > 1 else "",
            "targets": [connection.to for connection in connections if (connection.output or names[0]) == name],
            "is_open": is_chosen,
            **_page_context(row, name, start if is_chosen else 0),
        }


def _page_context(row: NodeRun, output: str, offset: int) -> dict[str, Any]:
    def link_to(start: int) -> str:
        return "?" + urlencode({"node": row.name, "output": output, "offset": max(start, 0)})

    count = row.outputs.get(output, 0)
    items = list(islice(runs.visible_items(row, output, offset), _PAGE_SIZE)) if count else []
    cells = [dict(_flatten(item["json"])) for item in items]
    columns = list(dict.fromkeys(name for item_cells in cells for name in item_cells))[:_MAX_COLUMNS]
    created_posts = (
        item["json"].get("post") for item in items if item["json"].get("delivered_to") and not row.run.dry_run
    )
    text = json.dumps(items, indent=2, ensure_ascii=False)
    return {
        "count": count,
        "span": f", {offset + 1:,} to {offset + len(items):,}" if count > len(items) else "",
        "cooked": _render_markdown(items[0]["json"].get("text")) if count == len(items) == 1 else "",
        "columns": columns,
        "table": [[item_cells.get(name, "") for name in columns] for item_cells in cells],
        "json": text[:_JSON_CHARACTERS] + ("\n…" if len(text) > _JSON_CHARACTERS else ""),
        "links": [link for post in created_posts if isinstance(post, dict) and (link := _safe_link(post))],
        "earlier": offset and link_to(offset - _PAGE_SIZE),
        "later": offset + _PAGE_SIZE < count and link_to(offset + _PAGE_SIZE),
    }


def _render_markdown(text: object) -> str:
    """A report's text as HTML, as its readers would see it."""
    if isinstance(text, str):
        with suppress(TooComplex):
            return cook(text[:_COOKED_CHARACTERS] + (" …" if len(text) > _COOKED_CHARACTERS else ""))
    return ""


def _safe_link(post: dict[str, Any]) -> str | None:
    url = str(post.get("post_url"))
    return url if url.startswith((f"{site_root()}/t/", "https://", "http://")) else None


def _flatten(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", stringify(inner_value)) for inner, inner_value in value.items())
        else:
            yield name, stringify(value)
