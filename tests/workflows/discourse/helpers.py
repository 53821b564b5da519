from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.engine import watching
from postsfilter_workflows.models import Run
from postsfilter_workflows.services import workflows
from tests.workflows.helpers import chain, giving, node

TEXT = "A text that is long enough for the forum."
TITLE = "A title that is long enough"


def on_topic(operation, topic_id=1, **parameters):
    return node("Write", "topic", operation=operation, topic_id=topic_id, **{"deliver_to": "discourse"} | parameters)


def on_post(operation, post_id=2, **parameters):
    return node("Write", "post", operation=operation, post_id=post_id, **{"deliver_to": "discourse"} | parameters)


def reply(**parameters):
    return node(
        "Write", "post", **{"operation": "create", "topic_id": 1, "raw": TEXT, "deliver_to": "discourse"} | parameters
    )


def topic(**parameters):
    defaults = {"operation": "create", "title": TITLE, "raw": TEXT, "category": "general", "deliver_to": "discourse"}
    return node("Write", "topic", **defaults | parameters)


def writes(server):
    return [f"{request.method} {request.path}" for request in server.requests if request.method != "GET"]


def watch_new_posts():
    """Publish a trigger, and return a function that gives the ids of the posts that have reached it."""
    definition = chain(node("New", "trigger:post_created", include_imported=True), giving())
    workflows.publish(workflows.create(read_definition(definition), None).pk)

    def reached():
        watching.follow_log()
        return list(Run.objects.filter(cause="post").order_by("id").values_list("post_id", flat=True))

    return reached
