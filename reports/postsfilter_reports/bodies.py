"""What the API and the pages take. Deeper checks are the nodes' own."""

from typing import Any

from rest_framework import serializers as fields

from postsfilter.api.parameters import Body, QueryText
from postsfilter.errors import InvalidInput
from postsfilter_reports.nodes.report import DEFAULT_INSTRUCTIONS
from postsfilter_reports.nodes.research import DEFAULT_POSTS, MAX_POSTS
from postsfilter_reports.stored import DELIVERIES


def _text(label: str, help_text: str = "") -> fields.CharField:
    return fields.CharField(label=label, help_text=help_text, required=False, max_length=1_000)


def _names(label: str) -> fields.ListField:
    return fields.ListField(label=label, child=fields.CharField(max_length=1_000), required=False, max_length=1_000)


def _actor() -> fields.CharField:
    return _text("Read as", "Without one, only what everyone may see reaches the model.")


class ResearchBody(Body):
    query = QueryText(default="")
    goals = fields.CharField(max_length=20_000)
    actor = _actor()
    model = _text("Model")
    max_posts = fields.IntegerField(default=DEFAULT_POSTS, min_value=1, max_value=MAX_POSTS)
    dry_run = fields.BooleanField(default=False)


class QuestionBody(Body):
    question = fields.CharField(max_length=2_000)


class ReportRunBody(Body):
    preview = fields.BooleanField(default=False, help_text="A dry run: it calls no model, and delivers nothing.")


class ReportBody(Body):
    name = fields.CharField(max_length=100)
    cron = fields.CharField(
        label="Schedule", default="0 9 * * mon", max_length=200, help_text="As cron: this is Mondays at 9."
    )
    timezone = _text("Time zone")
    period = fields.CharField(default="7 days", max_length=20, help_text="Such as 7 days or 1 month.")
    categories = _names("Categories")
    exclude_categories = _names("Exclude categories")
    tags = _names("Tags")
    exclude_tags = _names("Exclude tags")
    query = QueryText(required=False)
    actor_username = _actor()
    priority_groups = _names("Priority groups")
    sample_size = fields.IntegerField(default=200)
    tokens_per_post = fields.IntegerField(default=100)
    instructions = fields.CharField(default=DEFAULT_INSTRUCTIONS, max_length=20_000)
    model = _text("Model", "Without one, the default.")
    deliver = fields.ChoiceField(list(DELIVERIES.items()), label="Deliver as", default="topic")
    category = _text("The new topic's category")
    topic_id = fields.IntegerField(label="The topic to reply in, by id", required=False)
    recipients = _names("E-mail recipients")
    include_empty = fields.BooleanField(label="Report on an empty period too", default=False)
    allow_wider_audience = fields.BooleanField(
        label="Deliver even to those who may not read its sources", default=False
    )


def validated(shape: type[Body], data: dict[str, Any]) -> dict[str, Any]:
    body = shape(data=data)
    if not body.is_valid():
        raise InvalidInput(
            " ".join(
                f"{body.fields[name].label}: {errors[0] if isinstance(errors, list) else errors}"
                for name, errors in body.errors.items()
            )
        )
    return dict(body.validated_data)
