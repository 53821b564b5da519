"""Workflows to start from."""

from dataclasses import dataclass
from importlib.resources import files

from postsfilter_workflows.definitions.builder import Json, node, scheduled_start, workflow
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.gallery.building import build_template
from postsfilter_workflows.gallery.weekly import CLOSING_LINE, NOT_OUR_REPORTS, add_weekly_report
from postsfilter_workflows.nodes.reading import public_actor

__all__ = ["CLOSING_LINE", "NOT_OUR_REPORTS", "TEMPLATES", "WorkflowTemplate", "add_weekly_report", "build_template"]


@dataclass(frozen=True)
class WorkflowTemplate:
    """A weekly report: refresh the forum, list, write Markdown, and post it."""

    key: str
    name: str
    description: str
    title: str
    listing: Json

    def build(self, category: str = "") -> Definition:
        text = "".join(files(__name__).joinpath(f"{name}.md").read_text("utf-8") for name in (self.key, "caveats"))
        report = node("Report", "action:template", {"template": f"{text}{CLOSING_LINE}\n"})
        return self.around([report], "{{ json.text }}", category)

    def around(self, stages: list[Json | list[Json]], raw: str, category: str) -> Definition:
        """The workflow, with these stages between its list and its topic."""
        listing = {"operation": "list", "actor_username": public_actor(), "created_before": "@now", **self.listing}
        topic = {"operation": "create", "title": self.title, "raw": raw, "category": category}
        return workflow(
            self.name,
            *scheduled_start("Every Monday", "0 9 * * mon"),
            node("Posts", "action:post", listing),
            *stages,
            node("Publish", "action:topic", topic),
            description=self.description,
        )


TEMPLATES = {
    template.key: template
    for template in (
        WorkflowTemplate(
            "weekly_digest",
            "Weekly digest",
            "Every Monday, posts the week's most liked posts and its new topics.",
            "Weekly digest, {{ run.date }}",
            {
                "created_after": "7 days ago",
                "order": "likes",
                # The whole week, as the new topics are picked from this list.
                "max_results": 20_000,
                "include_raw": False,
                "query": NOT_OUR_REPORTS,
            },
        ),
        WorkflowTemplate(
            "unanswered_questions",
            "Unanswered questions",
            "Every Monday, posts the open topics of the last 30 days that have no reply.",
            "Unanswered questions, {{ run.date }}",
            {
                "created_after": "30 days ago",
                "post_type": "first",
                "status": ["noreplies"],
                "order": "oldest",
                "include_raw": False,
                "query": f"status:open {NOT_OUR_REPORTS}",
            },
        ),
    )
}
