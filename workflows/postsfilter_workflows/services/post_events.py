"""Queueing an event for each new post, and starting the runs of the Post created triggers that match it."""

from typing import Any, cast

from django.db import transaction
from django.utils import timezone

from postsfilter.errors import PostsFilterError
from postsfilter.models import AutomatedPost, Post
from postsfilter_workflows.delivery.discourse_changes import find_delivered
from postsfilter_workflows.models import PostEvent, Run, Trigger
from postsfilter_workflows.nodes.triggers import PostCreated
from postsfilter_workflows.runtime.effects import is_workflow_writing
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import static_parameters

_BATCH_SIZE = 200


def on_post_created(post: Post, **_: Any) -> None:
    if is_workflow_writing.get():
        AutomatedPost.objects.create(post=post)
    else:
        triggers = Trigger.objects.filter(on_posts=True)
        PostEvent.objects.bulk_create(PostEvent(trigger=trigger, post_id=post.pk) for trigger in triggers)


def on_marked_posts_imported(post_ids: list[int], **_: Any) -> None:
    known_ids = AutomatedPost.objects.filter(pk__in=post_ids).values_list("pk", flat=True)
    delivered = sorted(find_delivered(set(post_ids).difference(known_ids)).items())
    rows = [AutomatedPost(post_id=post_id, marker=marker) for post_id, marker in delivered]
    # Of several posts with one marker, the first is the workflow's.
    AutomatedPost.objects.bulk_create(rows, ignore_conflicts=True)


def on_posts_imported(post_ids: list[int], **_: Any) -> None:
    if triggers := list(Trigger.objects.filter(on_imports=True)):
        # A post that a workflow delivered to Discourse comes back by import, and must not trigger workflows.
        ids = sorted(set(post_ids) - find_delivered(post_ids).keys())
        PostEvent.objects.bulk_create(PostEvent(trigger=trigger, post_id=pk) for trigger in triggers for pk in ids)


def start_runs() -> None:
    for event in PostEvent.objects.select_related("trigger__workflow__published").order_by("id")[:_BATCH_SIZE]:
        is_match = _matches(event)
        with transaction.atomic():
            # If several workers see the event, the one that deletes it starts the run.
            deleted, _ = PostEvent.objects.filter(pk=event.pk).delete()
            if deleted and is_match:
                workflow, node = event.trigger.workflow, event.trigger.node
                runs.start_triggered(workflow, node, Run.Cause.POST, timezone.now(), post_id=event.post_id)


def _matches(event: PostEvent) -> bool:
    definition, _ = runs.runnable(event.trigger.workflow)
    try:
        operation = cast(PostCreated, static_parameters(definition.by_name[event.trigger.node]))
        return operation.find_post(definition.timezone, event.post_id) is not None
    except PostsFilterError:
        # Start the run anyway. Its trigger fails with the same error, where the owner will see it.
        return True
