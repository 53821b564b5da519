"""Building a workflow's definition in Python, as the templates, stored reports and research do."""

from collections.abc import Iterable
from itertools import chain, pairwise, product
from typing import Any

from postsfilter import conf
from postsfilter_workflows.definitions.definition import Definition, read_definition

Json = dict[str, Any]


def node(name: str, kind: str, parameters: Json | None = None, **settings: Any) -> Json:
    return {"name": name, "type": kind, "parameters": parameters or {}, **settings}


def scheduled_start(name: str, cron: str) -> list[Json]:
    """Return a schedule trigger and a node that imports the forum again, so that later nodes read current posts."""
    return [
        node(name, "trigger:schedule", {"cron": cron}),
        node("Refresh", "action:refresh_forum", timeout_seconds=3_600, retries=2),
    ]


def workflow(
    name: str, *stages: Json | Iterable[Json], description: str = "", timezone: str | None = None
) -> Definition:
    """Build a definition from stages of one or more nodes. Each node is connected to every node of the next stage."""
    nodes = [[stage] if isinstance(stage, dict) else list(stage) for stage in stages]
    pairs = (pair for earlier, later in pairwise(nodes) for pair in product(earlier, later))
    data = {
        "format": 1,
        "name": name,
        "description": description,
        "timezone": str(conf.time_zone()) if timezone is None else timezone,
        "nodes": list(chain.from_iterable(nodes)),
        "connections": [{"from": source["name"], "to": target["name"]} for source, target in pairs],
    }
    return read_definition(data)
