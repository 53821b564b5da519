"""Noting which posts a workflow has made, here or on Discourse."""

from typing import Any

from postsfilter.changes import current_chain
from postsfilter.models import AutomatedPost, Post
from postsfilter_workflows.delivery.discourse_changes import find_delivered


def on_post_created(post: Post, **_: Any) -> None:
    if chain := current_chain.get():
        AutomatedPost.objects.create(post=post, chain=chain)


def on_marked_posts_imported(post_ids: list[int], **_: Any) -> None:
    known_ids = AutomatedPost.objects.filter(pk__in=post_ids).values_list("pk", flat=True)
    delivered = sorted(find_delivered(set(post_ids).difference(known_ids)).items())
    rows = [AutomatedPost(post_id=pk, marker=effect.key, chain=effect.run.onward_chain) for pk, effect in delivered]
    # Of several posts with one marker, the first is the workflow's.
    AutomatedPost.objects.bulk_create(rows, ignore_conflicts=True)
