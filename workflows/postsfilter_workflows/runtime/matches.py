"""What a standing query remembers: the posts that match it, and those that have fired."""

from django.db.models import Exists, OuterRef, Q, Value

from postsfilter.db import batched, in_ids, insert_selected, time_limit
from postsfilter.query import PostsFilter, Scope, all_matches
from postsfilter_workflows.models import Match, Trigger

_BASELINE_SECONDS = 120


def find_triggers(scope: Scope) -> set[int]:
    """The ids of the triggers that have stored a post of the scope."""
    has_row = Exists(Match.objects.filter(trigger=OuterRef("pk"), post_id__in=scope.posts().values("id")))
    return set(Trigger.objects.filter(has_row).values_list("id", flat=True))


class MatchStore:
    def __init__(self, trigger: Trigger) -> None:
        self._trigger = trigger
        self._rows = Match.objects.filter(trigger=trigger)
        self._changed: list[Match] = []
        self._removed: list[int] = []

    def clear(self) -> None:
        self._rows.delete()

    def start_from(self, posts_filter: PostsFilter, may_fire_again: bool) -> None:
        """Take the filter's posts as matching already, and keep the memory of what has fired."""
        with time_limit(_BASELINE_SECONDS):
            matches = all_matches(posts_filter)
            (self._rows if may_fire_again else self._rows.filter(has_fired=False)).delete()
            self._rows.update(is_matching=Exists(matches.filter(pk=OuterRef("post_id"))))
            unknown = matches.filter(~Exists(self._rows.filter(post_id=OuterRef("pk"))))
            columns = {"trigger_id": Value(self._trigger.pk), "is_matching": Value(True), "has_fired": Value(False)}
            insert_selected(Match, unknown, post_id="id", topic_id="topic_id", **columns)

    def find_differences(self, posts_filter: PostsFilter) -> set[int]:
        """The ids of the posts that match and are not stored as matching, and the other way round."""
        matches, stored = all_matches(posts_filter), self._rows.filter(is_matching=True)
        gained = matches.filter(~Exists(stored.filter(post_id=OuterRef("pk")))).values_list("id", flat=True)
        lost = stored.filter(~Exists(matches.filter(pk=OuterRef("post_id")))).values_list("post_id", flat=True)
        return {*gained, *lost}

    def compare(self, scope: Scope, matching: dict[int, int], may_fire_again: bool, per_topic: bool) -> dict[int, int]:
        """Note how the scope has changed, and return those that fire. Both dictionaries map posts to their topics."""
        in_scope = Q(post_id__in=scope.posts().values("id"))
        stored = {row.post_id: row for row in self._rows.filter(in_scope)}
        gained = {pk: topic_id for pk, topic_id in matching.items() if not (pk in stored and stored[pk].is_matching)}
        # Read before this poll's changes, so that one match giving way to another does not fire the topic again.
        taken = self._rows.filter(in_ids("topic_id", set(gained.values()) if per_topic else ()))
        taken_topics = set(taken.values_list("topic_id", flat=True).distinct())
        for pk, row in stored.items():
            if pk not in matching and (may_fire_again or not row.has_fired):
                self._removed.append(pk)
            elif pk not in gained and (row.is_matching, row.topic_id) != (
                pk in matching,
                matching.get(pk, row.topic_id),
            ):
                self._note(pk, matching.get(pk, row.topic_id), pk in matching, row.has_fired)
        fired = {}
        for pk, topic_id in gained.items():
            had_fired = pk in stored and stored[pk].has_fired
            if not had_fired and topic_id not in taken_topics:
                fired[pk] = topic_id
                taken_topics.update([topic_id] if per_topic else ())
            self._note(pk, topic_id, True, had_fired or pk in fired)
        return fired

    def _note(self, post_id: int, topic_id: int, is_matching: bool, has_fired: bool) -> None:
        fields = {"post_id": post_id, "topic_id": topic_id, "is_matching": is_matching, "has_fired": has_fired}
        self._changed.append(Match(trigger=self._trigger, **fields))

    @property
    def has_changes(self) -> bool:
        return bool(self._changed or self._removed)

    def save(self) -> None:
        for post_ids in batched([*self._removed, *(row.post_id for row in self._changed)]):
            self._rows.filter(in_ids("post_id", post_ids)).delete()
        Match.objects.bulk_create(self._changed, batch_size=500)
