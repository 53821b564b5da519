"""The nodes that start a run. They are registered as a plugin's would be."""

from postsfilter.extensions import Registry
from postsfilter_workflows.nodes import NodeType
from postsfilter_workflows.nodes.triggers.events import OnEvent
from postsfilter_workflows.nodes.triggers.failures import RUN_FAILED, RunFailed
from postsfilter_workflows.nodes.triggers.matching import StartsMatching
from postsfilter_workflows.nodes.triggers.posts import PostCreated, PostTrigger
from postsfilter_workflows.nodes.triggers.schedules import Manual, Schedule
from postsfilter_workflows.nodes.triggers.webhooks import Webhook

_TYPES = [
    NodeType("trigger:manual", "Manual", "Starts when an admin runs the workflow.", Manual),
    NodeType("trigger:schedule", "Schedule", "Starts at set times.", Schedule),
    NodeType("trigger:post_created", "Post created", "Starts for each new post that matches a query.", PostCreated),
    NodeType(
        "trigger:starts_matching",
        "Starts matching",
        "Starts for each post that comes to match a query, through a change or as time passes.",
        StartsMatching,
    ),
    NodeType("trigger:event", "Event", "Starts for a change on the forum, such as a tag, an edit or a move.", OnEvent),
    NodeType("trigger:webhook", "Webhook", "Starts when another service calls this workflow's address.", Webhook),
    NodeType("trigger:run_failed", "Run failed", "Starts when a run of another workflow fails.", RunFailed),
]


def register(registry: Registry) -> None:
    registry.add_event_type(RUN_FAILED, description="A workflow's run failed.", changes_posts=False)
    for node_type in _TYPES:
        registry.add_trigger(node_type)
