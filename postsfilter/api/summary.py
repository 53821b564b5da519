"""The view that gives a query's figures, and the description of its answer."""

from rest_framework.fields import BooleanField, CharField, ChoiceField, DateTimeField, FloatField, IntegerField
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.response_schemas import ProblemSerializer, ResponseSerializer
from postsfilter.api.serializers import FilterParamsSerializer, QueryTextField
from postsfilter.results import summary

_OPTIONS = ("group_by", "compare", "replied_by", "max_groups", "rising", "group_queries")


class SummaryParamsSerializer(FilterParamsSerializer):
    group_by = ChoiceField(summary.GROUPINGS, required=False)
    compare = ChoiceField(summary.COMPARISONS, required=False, help_text="The query needs an `after:` term.")
    replied_by = QueryTextField(required=False, help_text="A query that a reply must match to count as an answer.")
    max_groups = IntegerField(
        default=summary.DEFAULT_GROUPS,
        min_value=1,
        max_value=summary.MAX_GROUPS,
        help_text="For categories, tags and authors.",
    )
    rising = BooleanField(default=True, help_text="With `compare`: whether to find what rose most.")
    group_queries = BooleanField(default=False, help_text="Give each group the `queries` that the totals have.")


class FiguresSerializer(ResponseSerializer):
    posts = IntegerField()
    topics = IntegerField(help_text="Topics whose first post matches.")
    active_topics = IntegerField(help_text="Topics with any match.")
    authors = IntegerField()
    new_authors = IntegerField()
    new_author_posts = IntegerField()
    likes = IntegerField()
    liked_posts = IntegerField()
    answered_topics = IntegerField()
    unanswered_topics = IntegerField()
    answered_share = FloatField(allow_null=True)
    solved_topics = IntegerField(allow_null=True)
    solved_share = FloatField(allow_null=True)
    first_reply_median_seconds = FloatField(allow_null=True)
    first_reply_p90_seconds = FloatField(allow_null=True)


class FigureQueriesSerializer(ResponseSerializer):
    """For each figure that is a number of posts, a query that matches exactly those."""

    posts = CharField()
    topics = CharField()
    new_author_posts = CharField()
    liked_posts = CharField()
    answered_topics = CharField()
    unanswered_topics = CharField()
    solved_topics = CharField(required=False)


class FigureGroupSerializer(FiguresSerializer):
    name = CharField()
    id = IntegerField(required=False, help_text="Of a category, tag or author.")
    start = DateTimeField(required=False, help_text="Of a period.")
    end = DateTimeField(required=False)
    query = CharField()
    queries = FigureQueriesSerializer(required=False)


class PeriodFiguresSerializer(ResponseSerializer):
    query = CharField()
    start = DateTimeField(allow_null=True)
    end = DateTimeField(allow_null=True)
    totals = FiguresSerializer()
    queries = FigureQueriesSerializer()
    groups = FigureGroupSerializer(many=True)


class RiseSerializer(ResponseSerializer):
    id = IntegerField(required=False, help_text="Of a tag or topic.")
    name = CharField()
    posts = IntegerField()
    previous_posts = IntegerField()
    score = FloatField()
    query = CharField()


class WordSampleSerializer(ResponseSerializer):
    posts = IntegerField()
    previous_posts = IntegerField()


class RisingSerializer(ResponseSerializer):
    tags = RiseSerializer(many=True)
    topics = RiseSerializer(many=True)
    words = RiseSerializer(many=True)
    word_sample = WordSampleSerializer(allow_null=True)


class SummarySerializer(PeriodFiguresSerializer):
    timezone = CharField()
    group_by = CharField(allow_null=True)
    groups_omitted = IntegerField()
    previous = PeriodFiguresSerializer(allow_null=True)
    rising = RisingSerializer(allow_null=True)
    warnings = ProblemSerializer(many=True)


class PostSummaryView(ApiView):
    params_serializer = SummaryParamsSerializer

    @operation("summarize_posts", "Get the figures of posts", "Posts", SummarySerializer)
    def get(self, request: Request) -> Response:
        """Activity, newcomers, the share of topics answered, the time to first reply, and what rose most."""
        options = {name: self.params[name] for name in _OPTIONS if name in self.params}
        return Response(summary.summarize(self.posts_filter, **options))
