"""Starts and describes research, which is a run of an unsaved workflow with one Research node."""

from typing import Any

from django.db.models import QuerySet

from postsfilter.errors import InvalidInput
from postsfilter.language import InvalidFilter
from postsfilter.permissions import Guardian
from postsfilter.query import PostsFilter
from postsfilter_reports.llm import config
from postsfilter_workflows.definitions.builder import node, workflow
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.models import Run
from postsfilter_workflows.nodes.reading import public_actor
from postsfilter_workflows.services import runs

NODE_NAME = "Research"


def build_definition(
    query: str, goals: str, actor_username: str = "", dry_run: bool = False, **parameters: Any
) -> Definition:
    """Build the workflow for a piece of research. Bad input is refused here, before a run is stored."""
    if errors := PostsFilter(query, Guardian.for_username(actor_username or public_actor())).errors:
        raise InvalidFilter(errors)
    if not goals.strip():
        raise InvalidInput("Research needs goals: say what to find out.")
    if "{{" in query:
        raise InvalidInput("A query for research cannot hold {{.")
    if not dry_run:
        config.load_model(parameters.get("model") or "")
    parameters = {"query": query, "goals": goals, "actor_username": actor_username, **parameters}
    research = node(NODE_NAME, "action:research", parameters, timeout_seconds=7_200)
    return workflow(NODE_NAME, node("Start", "trigger:manual"), research)


def start(dry_run: bool = False, **parameters: Any) -> Run:
    return runs.start(build_definition(dry_run=dry_run, **parameters), dry_run=dry_run)


def all_runs() -> QuerySet[Run]:
    return Run.objects.filter(workflow=None, definition__name=NODE_NAME, definition__nodes__1__type="action:research")


def get_parameters(run: Run) -> dict[str, Any]:
    """The arguments for `start` that repeat this research."""
    return dict(run.definition["nodes"][1]["parameters"])


def describe(run: Run) -> dict[str, Any]:
    row = next(row for row in runs.node_runs(run) if row.name == NODE_NAME)
    result = next(runs.visible_items(row), {}).get("json")
    return runs.describe(run) | {
        "asked": get_parameters(run),
        "usage": row.summary,
        "warnings": row.warnings,
        "result": result,
    }
