"""What the API and the pages take. Deeper checks are the nodes' own."""

from typing import Any

from rest_framework import serializers as fields

from postsfilter.api import BodySerializer, QueryTextField
from postsfilter_reports.nodes.report import DEFAULT_INSTRUCTIONS
from postsfilter_reports.nodes.research import DEFAULT_POSTS, MAX_POSTS
from postsfilter_reports.research.questions import MAX_QUESTION_CHARACTERS
from postsfilter_reports.stored.reports import DELIVERIES

_MAX_REVISION = 2**31 - 1


def _text(label: str, help_text: str = "") -> fields.CharField:
    return fields.CharField(label=label, help_text=help_text, required=False, max_length=1_000)


def _names(label: str, help_text: str = "") -> fields.ListField:
    name = fields.CharField(max_length=1_000)
    return fields.ListField(label=label, help_text=help_text, child=name, required=False, max_length=1_000)


def _actor() -> fields.CharField:
    return _text("Read as", "Without one, only what everyone may see reaches the model.")


class ResearchBody(BodySerializer):
    query = QueryTextField(default="")
    goals = fields.CharField(max_length=20_000)
    actor_username = _actor()
    model = _text("Model")
    max_posts = fields.IntegerField(default=DEFAULT_POSTS, min_value=1, max_value=MAX_POSTS)
    dry_run = fields.BooleanField(default=False)


class QuestionBody(BodySerializer):
    question = fields.CharField(max_length=MAX_QUESTION_CHARACTERS)
    keep_alive = fields.BooleanField(
        default=False,
        help_text="Send a space each second until the answer, so that hanging up stops the call under WSGI too."
        " The status is then 200 even where the body has `errors`.",
    )


class ReportRunBody(BodySerializer):
    dry_run = fields.BooleanField(default=False, help_text="A preview: it calls no model, and delivers nothing.")


class ReportBody(BodySerializer):
    name = fields.CharField(max_length=100)
    cron = fields.CharField(
        label="Schedule",
        default="0 9 * * mon",
        allow_blank=True,
        max_length=200,
        help_text="As cron: 0 9 * * mon is Mondays at 9.",
    )
    interval = _text("Interval", "In place of cron: such as 6 hours.")
    timezone = _text("Time zone", "Such as Europe/Paris. Without one, the site's.")
    period = fields.CharField(default="7 days", max_length=20, help_text="Such as 7 days or 1 month.")
    categories = _names("Categories", "By name, slug or id. An id survives a rename.")
    exclude_categories = _names("Exclude categories")
    tags = _names("Tags")
    exclude_tags = _names("Exclude tags")
    query = QueryTextField(required=False)
    actor_username = _actor()
    priority_groups = _names("Priority groups", "Their members' posts are read first.")
    sample_size = fields.IntegerField(default=200, help_text="How many of the most liked posts the model reads.")
    tokens_per_post = fields.IntegerField(default=100, help_text="A longer post loses its middle.")
    instructions = fields.CharField(default=DEFAULT_INSTRUCTIONS, max_length=20_000)
    model = _text("Model", "Without one, the default.")
    deliver_as = fields.ChoiceField(list(DELIVERIES.items()), label="Deliver as", default="topic")
    category = _text("The new topic's category", "Without one, everyone can read the topic.")
    topic_id = fields.IntegerField(label="The topic to reply in, by id", required=False)
    recipients = _names("E-mail recipients")
    include_empty = fields.BooleanField(label="Report on an empty period too", default=False)
    allow_wider_audience = fields.BooleanField(
        label="Deliver even to those who may not read its sources", default=False
    )
    revision = fields.IntegerField(
        required=False, min_value=1, max_value=_MAX_REVISION, help_text="With it, a save from a stale copy gets 409."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """An interval takes the place of the default cron expression."""
        return attrs | {"cron": ""} if "interval" in attrs and "cron" not in self.initial_data else attrs
