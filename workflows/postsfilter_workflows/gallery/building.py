"""Making a workflow from a registered template."""

from copy import deepcopy

from postsfilter.errors import InvalidInput
from postsfilter.extensions import registry
from postsfilter.language import quote
from postsfilter_workflows.definitions.definition import Definition, read_definition
from postsfilter_workflows.nodes.registry import get_node_type


def build_template(key: str, category: str = "") -> Definition:
    """Return a new copy of the template's workflow. `category` is where it will post, if the template takes one."""
    template = registry.templates[key]
    if category and not template.takes_category:
        raise InvalidInput(f"The template {quote(template.name)} takes no category.")
    workflow = template.workflow
    if callable(workflow):
        workflow = workflow(category=category) if template.takes_category else workflow()
    # Reading a definition may change the JSON, which is the plugin's own.
    return read_definition(deepcopy(workflow))


def new_from_template(key: str, category: str = "") -> Definition:
    """Like `build_template`, for this site: where a forum is connected, nodes that name no destination write there."""
    definition = build_template(key, category)
    for node in definition.nodes:
        for name, value in get_node_type(node).get_operation(node)[0].initial_parameters().items():
            node.parameters.setdefault(name, value)
    return definition
