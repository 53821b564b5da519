"""Workflows to start from."""

from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from typing import Any

from postsfilter import conf
from postsfilter_workflows.definition import Definition, read_definition
from postsfilter_workflows.nodes.reading import widest_actor


@dataclass(frozen=True)
class Template:
    """A weekly report: refresh the forum, list, write Markdown, and post it."""

    key: str
    name: str
    description: str
    title: str
    listing: dict[str, Any]

    def build(self, category: str = "") -> Definition:
        text = "".join(files(__name__).joinpath(f"{name}.md").read_text("utf-8") for name in (self.key, "caveats"))
        listing = {
            "operation": "list",
            "actor_username": widest_actor(),
            "created_before": "@now",
            "include_raw": False,
        }
        topic = {"operation": "create", "title": self.title, "raw": "{{ json.text }}", "category": category}
        nodes: list[dict[str, Any]] = [
            {"name": "Every Monday", "type": "trigger:schedule", "parameters": {"cron": "0 9 * * mon"}},
            {"name": "Refresh", "type": "action:refresh_forum", "timeout_seconds": 3_600, "retries": 2},
            {"name": "Posts", "type": "action:post", "parameters": listing | self.listing},
            {"name": "Report", "type": "action:template", "parameters": {"template": text}},
            {"name": "Publish", "type": "action:topic", "parameters": topic},
        ]
        connections = [{"from": first["name"], "to": second["name"]} for first, second in pairwise(nodes)]
        about = {"name": self.name, "description": self.description, "timezone": str(conf.time_zone())}
        return read_definition({"format": 1, **about, "nodes": nodes, "connections": connections})


# Else each report would list the one before.
NOT_OUR_REPORTS = '-keywords:"made by a PostsFilter workflow"'

TEMPLATES = {
    template.key: template
    for template in (
        Template(
            "weekly_digest",
            "Weekly digest",
            "Every Monday, posts the week's most liked posts and its new topics.",
            "Weekly digest, {{ run.date }}",
            {"created_after": "7 days ago", "order": "likes", "query": NOT_OUR_REPORTS},
        ),
        Template(
            "unanswered_questions",
            "Unanswered questions",
            "Every Monday, posts the open topics of the last 30 days that have no reply.",
            "Unanswered questions, {{ run.date }}",
            {
                "created_after": "30 days ago",
                "post_type": "first",
                "status": ["noreplies"],
                "order": "oldest",
                "query": f"status:open {NOT_OUR_REPORTS}",
            },
        ),
    )
}
