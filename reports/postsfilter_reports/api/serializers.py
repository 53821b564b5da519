"""Serializers of request bodies, whose limits the pages' forms share. The nodes do the deeper validation."""

from typing import Any

from rest_framework.fields import BooleanField, CharField, ChoiceField, IntegerField, ListField

from postsfilter.api import BodySerializer, QueryTextField
from postsfilter_reports.nodes.report import DEFAULT_INSTRUCTIONS
from postsfilter_reports.nodes.research import DEFAULT_POSTS, MAX_POSTS
from postsfilter_reports.research.questions import MAX_QUESTION_CHARACTERS
from postsfilter_reports.stored.reports import DELIVERY_LABELS, DESTINATION_LABELS

_MAX_REVISION = 2**31 - 1


def _text_field(label: str, help_text: str = "") -> CharField:
    return CharField(label=label, help_text=help_text, required=False, max_length=1_000)


def _names_field(label: str, help_text: str = "") -> ListField:
    name = CharField(max_length=1_000)
    return ListField(label=label, help_text=help_text, child=name, required=False, max_length=1_000)


def _actor_field() -> CharField:
    return _text_field("Read as", "Without one, only what everyone may see reaches the model.")


class ResearchBodySerializer(BodySerializer):
    query = QueryTextField(default="")
    goals = CharField(max_length=20_000)
    actor_username = _actor_field()
    model = _text_field("Model")
    max_posts = IntegerField(default=DEFAULT_POSTS, min_value=1, max_value=MAX_POSTS)
    dry_run = BooleanField(default=False)


class QuestionBodySerializer(BodySerializer):
    question = CharField(max_length=MAX_QUESTION_CHARACTERS)
    keep_alive = BooleanField(
        default=False,
        help_text="Send a space each second until the answer, so that hanging up stops the call under WSGI too."
        " The status is then 200 even where the body has `errors`.",
    )


class ReportRunBodySerializer(BodySerializer):
    dry_run = BooleanField(default=False, help_text="A preview: it calls no model, and delivers nothing.")


class ReportBodySerializer(BodySerializer):
    name = CharField(max_length=100)
    cron = CharField(
        label="Schedule",
        default="0 9 * * mon",
        allow_blank=True,
        max_length=200,
        help_text="As cron: 0 9 * * mon is Mondays at 9.",
    )
    interval = _text_field("Interval", "In place of cron: such as 6 hours.")
    timezone = _text_field("Time zone", "Such as Europe/Paris. Without one, the site's.")
    period = CharField(default="7 days", max_length=20, help_text="Such as 7 days or 1 month.")
    categories = _names_field("Categories", "By name, slug or id. An id survives a rename.")
    exclude_categories = _names_field("Exclude categories")
    tags = _names_field("Tags")
    exclude_tags = _names_field("Exclude tags")
    query = QueryTextField(required=False)
    actor_username = _actor_field()
    priority_groups = _names_field("Priority groups", "Their members' posts are read first.")
    sample_size = IntegerField(default=200, help_text="How many of the most liked posts the model reads.")
    tokens_per_post = IntegerField(default=100, help_text="A longer post loses its middle.")
    instructions = CharField(default=DEFAULT_INSTRUCTIONS, max_length=20_000)
    model = _text_field("Model", "Without one, the default.")
    deliver_as = ChoiceField(list(DELIVERY_LABELS.items()), label="Deliver as", default="topic")
    deliver_to = ChoiceField(
        list(DESTINATION_LABELS.items()),
        required=False,
        help_text="Where a topic or reply goes. Without it, this site.",
    )
    category = _text_field("The new topic's category", "Without one, everyone can read the topic.")
    topic_id = IntegerField(label="The topic to reply in, by id", required=False)
    recipients = _names_field("E-mail recipients")
    include_chart = BooleanField(label="Add a chart of the posts over time", required=False)
    include_empty = BooleanField(label="Report on an empty period too", default=False)
    allow_wider_audience = BooleanField(label="Deliver even to those who may not read its sources", default=False)
    revision = IntegerField(
        required=False, min_value=1, max_value=_MAX_REVISION, help_text="With it, a save from a stale copy gets 409."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """An interval takes the place of the default cron expression."""
        return attrs | {"cron": ""} if "interval" in attrs and "cron" not in self.initial_data else attrs
