"""Tells the core which queries workflows hold, so that it can warn before a change to a saved filter breaks one."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from postsfilter.errors import PostsFilterError, UnknownActor
from postsfilter.language import Query, quote, term
from postsfilter.permissions import Guardian
from postsfilter.saved_filters import StoredQuery
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.models import Workflow
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.scripting.interpolation import parse_with_slots

_LABEL_FOR_NON_ADMINS = "workflows or reports, which admins manage"


def on_collect_stored_queries(guardian: Guardian, **_: Any) -> list[StoredQuery]:
    queries = []
    for workflow in Workflow.objects.select_related("published"):
        label = f"the workflow {quote(workflow.name)}" if guardian.is_admin else _LABEL_FOR_NON_ADMINS
        definitions = [workflow.draft, workflow.published.definition] if workflow.published else [workflow.draft]
        nodes = (Node.model_validate(node) for definition in definitions for node in definition["nodes"])
        for position, node in enumerate(nodes):
            # A draft may be unfinished, and a node that cannot run has nothing to lose.
            with suppress(PostsFilterError):
                for name, query in _queries(node):
                    queries.append(StoredQuery((workflow.pk, position, name), label, query.root, _actor_id(node)))
    return queries


def _queries(node: Node) -> Iterator[tuple[str, Query]]:
    operation, parameters = get_node_type(node).get_operation(node)
    for name, value in parameters.items():
        if operation.get_widget(name) == "query":
            yield name, parse_with_slots(str(value))[0]
        elif operation.get_widget(name) == "filters" and isinstance(value, dict):
            for key, values in value.items():
                yield f"{name}.{key}", term(key, *(values if isinstance(values, list) else [values]))


def _actor_id(node: Node) -> int | None:
    operation, parameters = get_node_type(node).get_operation(node)
    field = operation.model_fields.get("actor_username")
    try:
        member = Guardian.for_username(str(parameters.get("actor_username", field.default if field else ""))).member
    except UnknownActor:
        return None
    return member.pk if member else None
