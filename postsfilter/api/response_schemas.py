"""Serializers that describe the responses to drf-spectacular. The views build the data without them, for speed."""

from typing import Any

from rest_framework import serializers
from rest_framework.fields import BooleanField, CharField, DateTimeField, IntegerField, ListField

from postsfilter.extensions.registry import registry
from postsfilter.language.tokens import KINDS

ResponseSerializer = serializers.Serializer[Any]


def list_serializer(item: type[ResponseSerializer]) -> type[ResponseSerializer]:
    """A serializer of `{"results": [...]}`. Make only one for each item class, as it is named after that class."""
    return type(item.__name__.replace("Serializer", "List"), (serializers.Serializer,), {"results": item(many=True)})


class ProblemSerializer(ResponseSerializer):
    message = CharField()
    fragment = CharField()
    start = IntegerField(allow_null=True)
    end = IntegerField(allow_null=True)
    suggestion = CharField(allow_null=True)


class RefusalSerializer(ResponseSerializer):
    errors = ProblemSerializer(many=True)  # type: ignore[assignment]


# This only describes a post. Posts are serialized by `serialize_posts` alone, which asks the guardian.
class PostSerializer(ResponseSerializer):
    """Plugins may add fields."""

    id = IntegerField()
    topic_id = IntegerField()
    topic_title = CharField()
    topic_slug = CharField()
    post_number = IntegerField()
    post_url = CharField()
    username = CharField(allow_null=True)
    user_id = IntegerField(allow_null=True)
    created_at = DateTimeField()
    updated_at = DateTimeField()
    raw = CharField(required=False)
    cooked = CharField(required=False)
    excerpt = CharField()
    like_count = IntegerField()
    reply_count = IntegerField()
    score = serializers.FloatField()
    category_id = IntegerField(allow_null=True)
    category_name = CharField(allow_null=True)
    tags = ListField(child=CharField())
    close_reason = CharField(allow_null=True)
    url = CharField(allow_null=True)
    reply_to_post_number = IntegerField(allow_null=True, help_text="Null too if you may not see that post.")
    whisper = BooleanField()
    hidden = BooleanField()

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for name in registry.fields:
            fields.setdefault(name, serializers.JSONField(required=False, allow_null=True, help_text="From a plugin."))
        return fields


class SearchedSerializer(ResponseSerializer):
    query = CharField(required=False, help_text="With `search`: the query that ran.")


class PostPageSerializer(SearchedSerializer):
    results = PostSerializer(many=True)
    next = CharField(allow_null=True)
    warnings = ProblemSerializer(many=True)


class TopicSerializer(ResponseSerializer):
    """The counts leave out whispers and hidden posts."""

    id = IntegerField()
    title = CharField()
    slug = CharField()
    created_at = DateTimeField()
    category_id = IntegerField(allow_null=True)
    category_name = CharField(allow_null=True)
    tags = ListField(child=CharField())
    close_reason = CharField(allow_null=True)
    closed = BooleanField()
    archived = BooleanField()
    reply_count = IntegerField()
    participant_count = IntegerField()
    total_likes = IntegerField()
    view_count = IntegerField(allow_null=True)
    url = CharField(allow_null=True)


class TopicMatchSerializer(TopicSerializer):
    match_count = IntegerField(help_text="The topic's matches that you may see.")
    excerpt = CharField(help_text="The passage of `post` around the keywords.")
    post = PostSerializer(help_text="The topic's first match in the query's order.")


class TopicPageSerializer(SearchedSerializer):
    results = TopicMatchSerializer(many=True)
    next = CharField(allow_null=True)
    warnings = ProblemSerializer(many=True)


class ThreadSerializer(ResponseSerializer):
    topic = TopicSerializer()
    results = PostSerializer(many=True)
    next = CharField(allow_null=True)


class ChangeSerializer(ResponseSerializer):
    action = serializers.ChoiceField(["upsert", "remove"])
    id = IntegerField()
    post = PostSerializer(required=False, help_text="Only in an upsert.")


class ChangePageSerializer(ResponseSerializer):
    results = ChangeSerializer(many=True)
    cursor = CharField()
    has_more = BooleanField()


class CountSerializer(SearchedSerializer):
    count = IntegerField()
    warnings = ProblemSerializer(many=True, required=False)


class FacetSerializer(ResponseSerializer):
    id = IntegerField()
    name = CharField()
    count = IntegerField()
    query = CharField()


class PeriodSerializer(ResponseSerializer):
    start = serializers.DateField()
    count = IntegerField()
    query = CharField()


class StatsSerializer(SearchedSerializer):
    count = IntegerField()
    interval = CharField()
    over_time = PeriodSerializer(many=True)
    categories = FacetSerializer(many=True)
    tags = FacetSerializer(many=True)
    authors = FacetSerializer(many=True)
    warnings = ProblemSerializer(many=True)


class FilterSerializer(ResponseSerializer):
    key = CharField()
    label = CharField()  # type: ignore[assignment]
    value_type = CharField()
    description = CharField()
    directive = BooleanField()
    plugin = BooleanField()
    aliases = ListField(child=CharField())
    prefixes = ListField(child=CharField())
    choices = ListField(child=CharField())
    examples = ListField(child=CharField())


class FixableProblemSerializer(ProblemSerializer):
    fixed_query = CharField(allow_null=True)


class QueryTokenSerializer(ResponseSerializer):
    kind = serializers.ChoiceField(KINDS)
    start = IntegerField()
    end = IntegerField()


class ValidationSerializer(ResponseSerializer):
    valid = BooleanField()
    errors = FixableProblemSerializer(many=True)  # type: ignore[assignment]
    warnings = FixableProblemSerializer(many=True)
    canonical = CharField(allow_null=True)
    has_words = BooleanField(required=False, help_text="With `search` alone: whether it has plain words.")
    description = CharField(allow_null=True)
    tokens = QueryTokenSerializer(many=True)


class CompletionOptionSerializer(ResponseSerializer):
    kind = CharField()
    label = CharField()  # type: ignore[assignment]
    text = CharField()
    detail = CharField()


class CompletionSerializer(ResponseSerializer):
    start = IntegerField()
    end = IntegerField()
    options = CompletionOptionSerializer(many=True)


class SavedFilterSerializer(ResponseSerializer):
    id = IntegerField()
    name = CharField()
    query = CharField()
    shared = BooleanField()
    owner = CharField()
    updated_at = DateTimeField()
    revision = IntegerField()


class TagResultSerializer(ResponseSerializer):
    topic_id = IntegerField()
    ok = BooleanField()
    tags = ListField(child=CharField(), allow_null=True)
    error = CharField(allow_null=True)
