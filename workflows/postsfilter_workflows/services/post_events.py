"""From a new post to the runs that it starts."""

from typing import Any, cast

from django.db import transaction
from django.utils import timezone

from postsfilter.errors import PostsFilterError
from postsfilter.language import InvalidFilter
from postsfilter.models import Post
from postsfilter_workflows.delivery.discourse import MARK_START
from postsfilter_workflows.models import PostEvent, Run, Trigger
from postsfilter_workflows.nodes.triggers import PostCreated
from postsfilter_workflows.runtime.effects import is_workflow_writing
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.validation import static_parameters

_EVENTS_AT_ONCE = 200


def on_post_created(post: Post, **_: Any) -> None:
    if not is_workflow_writing.get():
        PostEvent.objects.bulk_create(
            PostEvent(trigger=each, post_id=post.pk) for each in Trigger.objects.filter(on_posts=True)
        )


def on_posts_imported(post_ids: list[int], **_: Any) -> None:
    for trigger in Trigger.objects.filter(on_imports=True):
        # What a workflow delivered to Discourse comes back by import.
        by_people = Post.objects.filter(pk__in=post_ids).exclude(raw__contains=MARK_START).values_list("id", flat=True)
        PostEvent.objects.bulk_create(PostEvent(trigger=trigger, post_id=post_id) for post_id in by_people)


def start_runs() -> None:
    for event in PostEvent.objects.select_related("trigger__workflow__published").order_by("id")[:_EVENTS_AT_ONCE]:
        trigger, is_match = event.trigger, _matches(event)
        with transaction.atomic():
            # Of several workers, the one that deletes the event starts the run.
            if PostEvent.objects.filter(pk=event.pk).delete()[0] and is_match:
                runs.start_triggered(
                    trigger.workflow, trigger.node, Run.Cause.POST, timezone.now(), post_id=event.post_id
                )


def _matches(event: PostEvent) -> bool:
    definition, _ = runs.runnable(event.trigger.workflow)
    try:
        operation = cast(PostCreated, static_parameters(definition.by_name[event.trigger.node]))
        return operation.find_post(definition.timezone, event.post_id) is not None
    except (PostsFilterError, InvalidFilter):
        # The run starts, and its trigger asks again: it fails with the reason, where the owner will see it.
        return True
