"""Writing a workflow in Python, as the templates, stored reports and research do."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from postsfilter import conf
from postsfilter_workflows.definitions.definition import Definition, read_definition

Json = dict[str, Any]


def node(name: str, kind: str, parameters: Json | None = None, **settings: Any) -> Json:
    return {"name": name, "type": kind, "parameters": parameters or {}, **settings}


def scheduled_start(name: str, cron: str) -> list[Json]:
    """A schedule, and the import that makes what follows it read the forum as it is."""
    return [
        node(name, "trigger:schedule", {"cron": cron}),
        node("Refresh", "action:refresh_forum", timeout_seconds=3_600, retries=2),
    ]


def workflow(
    name: str, *stages: Json | Iterable[Json], description: str = "", timezone: str | None = None
) -> Definition:
    """A stage is a node, or several side by side. Each leads to every node of the next stage."""
    nodes = [[stage] if isinstance(stage, dict) else list(stage) for stage in stages]
    return read_definition(
        {
            "format": 1,
            "name": name,
            "description": description,
            "timezone": str(conf.time_zone()) if timezone is None else timezone,
            "nodes": [each for stage in nodes for each in stage],
            "connections": [
                {"from": first["name"], "to": second["name"]}
                for earlier, later in pairwise(nodes)
                for first in earlier
                for second in later
            ],
        }
    )
