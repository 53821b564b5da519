"""Templates for a weekly report, which refreshes the forum, lists posts, writes Markdown and posts it as a topic."""

from collections.abc import Callable
from importlib.resources import files

from postsfilter.extensions import Registry
from postsfilter_workflows.definitions.builder import Json, node, scheduled_start, workflow
from postsfilter_workflows.nodes.reading import public_actor

CLOSING_LINE = "Made by a PostsFilter workflow."


def add_weekly_report(
    registry: Registry,
    key: str,
    name: str,
    description: str,
    *,
    list_parameters: Json,
    build_stages: Callable[[], list[Json | list[Json]]],
    raw: str = "{{ json.text }}",
) -> None:
    """`build_stages` returns the nodes between the list of posts and the new topic, whose text is `raw`."""

    def build(category: str) -> Json:
        posts = {"operation": "list", "actor_username": public_actor(), "created_before": "@now", **list_parameters}
        # Otherwise each report would list the one before.
        posts["automated"] = "no"
        topic = {"operation": "create", "title": name + ", {{ run.date }}", "raw": raw, "category": category}
        return workflow(
            name,
            *scheduled_start("Every Monday", "0 9 * * mon"),
            node("Posts", "action:post", posts),
            *build_stages(),
            node("Publish", "action:topic", topic),
            description=description,
        ).as_json()

    registry.add_template(key, name, description, build)


def _report_node(file_name: str) -> Json:
    text = "".join(files(__package__).joinpath(name).read_text("utf-8") for name in (file_name, "caveats.md"))
    return node("Report", "action:template", {"template": f"{text}{CLOSING_LINE}\n"})


def register(registry: Registry) -> None:
    add_weekly_report(
        registry,
        "weekly_digest",
        "Weekly digest",
        "Every Monday, posts the week's most liked posts and its new topics.",
        list_parameters={
            "created_after": "7 days ago",
            "order": "likes",
            # Enough for the whole week, because the new topics are picked from this list.
            "max_results": 20_000,
            "include_raw": False,
        },
        build_stages=lambda: [_report_node("weekly_digest.md")],
    )
    add_weekly_report(
        registry,
        "unanswered_questions",
        "Unanswered questions",
        "Every Monday, posts the open topics of the last 30 days that have no reply.",
        list_parameters={
            "created_after": "30 days ago",
            "post_type": "first",
            "status": ["noreplies"],
            "order": "oldest",
            "include_raw": False,
            "query": "status:open",
        },
        build_stages=lambda: [_report_node("unanswered_questions.md")],
    )
