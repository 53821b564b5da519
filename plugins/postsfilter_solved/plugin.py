from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q

from postsfilter.models import Post
from postsfilter.plugins import Context, Guardian, OnTopic, Registry, one_of
from postsfilter_solved import actions, records
from postsfilter_solved.models import Solution

_DESCRIPTIONS = {"yes": "a solved", "no": "an unsolved"}


def solved(values: list[str], context: Context) -> OnTopic:
    # Only posts that the actor may see count, or a solved topic would reveal that it has a hidden answer.
    has_answer = Q(Exists(context.posts.filter(topic_id=OuterRef("pk"), solution__isnull=False)))
    conditions = {"yes": has_answer, "no": ~has_answer}
    return OnTopic(Q(*(conditions[value] for value in set(values)), _connector=Q.OR))


def accepted_answer(posts: Sequence[Post], _: Guardian) -> dict[int, bool]:
    accepted = set(Solution.objects.filter(post_id__in=[post.pk for post in posts]).values_list("post_id", flat=True))
    return {post.pk: post.pk in accepted for post in posts}


def register(registry: Registry) -> None:
    registry.add_filter(
        "solved",
        solved,
        choices=["yes", "no"],
        description="Posts in topics with, or without, an accepted answer.",
        describe=lambda values, _: f"in {one_of(_DESCRIPTIONS[value] for value in values)} topic",
        examples=["solved:no"],
    )
    registry.add_hint("status:solved", "solved:yes")
    registry.add_hint("status:unsolved", "solved:no")
    registry.add_solved_query("solved:yes")
    registry.add_field("accepted_answer", accepted_answer)
    registry.add_record_type(
        "solution", records.SolutionRecord, load=records.load, dump=records.dump, apply=records.apply
    )
    registry.add_record_type(
        "withdrawn_solution", records.WithdrawnSolutionRecord, load=records.load_withdrawn, dump=records.dump_withdrawn
    )
    for action in actions.ACTIONS:
        registry.add_action(action)
    registry.add_event_type(records.SOLVED, description="A post was accepted as an answer.")
    registry.add_event_type(records.UNSOLVED, description="A post is no longer an accepted answer.")
    registry.add_table_reader("discourse", records.DISCOURSE_COLUMNS, records.from_discourse)
    registry.add_table_reader("discourse_api", records.DISCOURSE_API_COLUMNS, records.from_discourse_api)
    registry.add_table_reader("stackexchange", records.STACKEXCHANGE_COLUMNS, records.from_stackexchange)
    registry.add_table_reader("demo", records.DEMO_COLUMNS, records.from_demo)
