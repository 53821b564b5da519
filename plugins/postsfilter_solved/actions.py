"""Accepting an answer and withdrawing that, here or on Discourse."""

from collections.abc import Callable

from django.db.models import QuerySet

from postsfilter.models import Post
from postsfilter.plugins import (
    Action,
    DiscourseCall,
    Guardian,
    InvalidInput,
    NotAllowed,
    RemoteTarget,
    changing_post,
    record,
)
from postsfilter_solved.models import Solution, WithdrawnSolution
from postsfilter_solved.records import SOLVED, UNSOLVED, build_events


def accept_answer(guardian: Guardian, post: Post | int) -> None:
    """Accept a reply, in place of any other answer that the actor sees in its topic."""
    with changing_post(guardian, post) as (guardian, post):
        _check_may_choose(guardian, post)
        if post.number == 1 or post.whisper:
            raise InvalidInput("Only a reply that is not a whisper can be an answer.")
        _withdraw(Solution.objects.filter(post__in=guardian.posts().filter(topic=post.topic).exclude(pk=post.pk)))
        if not Solution.objects.filter(post=post).exists():
            was_withdrawn, _ = WithdrawnSolution.objects.filter(post=post).delete()
            Solution.objects.create(post=post, imported=bool(was_withdrawn))
            record(build_events(SOLVED, {post.pk}))


def unaccept_answer(guardian: Guardian, post: Post | int) -> None:
    with changing_post(guardian, post) as (guardian, post):
        _check_may_choose(guardian, post)
        _withdraw(Solution.objects.filter(post=post))


def _check_may_choose(guardian: Guardian, post: Post) -> None:
    topic, member = post.topic, guardian.member
    is_asker = member is not None and member.pk == topic.author_id
    if not (guardian.is_staff or (is_asker and not (topic.closed or topic.archived))):
        raise NotAllowed("Only staff, and the author of an open topic, may choose its answer.")


def _withdraw(solutions: QuerySet[Solution]) -> None:
    imported_by_post = dict(solutions.values_list("post_id", "imported"))
    Solution.objects.filter(post_id__in=imported_by_post).delete()
    rows = [WithdrawnSolution(post_id=pk) for pk, imported in imported_by_post.items() if imported]
    WithdrawnSolution.objects.bulk_create(rows, ignore_conflicts=True)
    record(build_events(UNSOLVED, set(imported_by_post)))


def _set_accepted(route: str, accepted: bool) -> Callable[[RemoteTarget], list[DiscourseCall]]:
    def plan(remote: RemoteTarget) -> list[DiscourseCall]:
        call = DiscourseCall("POST", f"/solution/{route}.json", {"id": remote.post["id"]})
        return [] if remote.post.get("accepted_answer") is accepted else [call]

    return plan


def _follow_source(post_id: int) -> list[int]:
    """Discourse withdraws the earlier answer without a word, so the topic's other solutions are read again."""
    in_topic = {"post__topic__posts": post_id, "post__imported": True}
    solutions, withdrawn = Solution.objects.filter(**in_topic), WithdrawnSolution.objects.filter(**in_topic)
    post_ids = [*solutions.values_list("post_id", flat=True), *withdrawn.values_list("post_id", flat=True)]
    solutions.update(imported=True)
    withdrawn.delete()
    return post_ids


ACTIONS = [
    Action(
        "post",
        "accept",
        "Accept a reply as its topic's answer.",
        accept_answer,
        _set_accepted("accept", True),
        follow_source=_follow_source,
        discourse_scope=("solved:answer", DiscourseCall("POST", "/solution/accept.json")),
    ),
    Action(
        "post",
        "unaccept",
        "Withdraw a reply as its topic's answer.",
        unaccept_answer,
        _set_accepted("unaccept", False),
        follow_source=_follow_source,
    ),
]
