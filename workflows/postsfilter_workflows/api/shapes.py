"""The shapes of requests and answers."""

from typing import Any

from rest_framework import serializers

from postsfilter.api import (
    BOOLEAN,
    INTEGER,
    PROBLEMS,
    TEXT,
    TIME,
    BodySerializer,
    QueryStringSerializer,
    many,
    or_null,
    record,
)
from postsfilter_workflows.api.choices import KINDS
from postsfilter_workflows.api.run_shapes import RUN as RUN
from postsfilter_workflows.gallery import TEMPLATES

OBJECT = {"type": "object"}

WORKFLOW = record(
    ("definition", "notes"),
    id=INTEGER,
    name=TEXT,
    state=TEXT,
    revision=INTEGER,
    version=or_null(INTEGER),
    has_unpublished_changes=BOOLEAN,
    next_run_at=or_null(TIME),
    last_run=or_null(RUN),
    definition=OBJECT,
    notes=PROBLEMS,
)
FINDINGS = record(errors=PROBLEMS, notes=PROBLEMS)


def listed(item: dict[str, Any]) -> dict[str, Any]:
    return record(results=many(item))


class WithDefinition(BodySerializer):
    definition = serializers.DictField(help_text="The workflow's JSON.")


class NewWorkflow(BodySerializer):
    definition = serializers.DictField(required=False, help_text="The workflow's JSON.")
    template = serializers.ChoiceField(list(TEMPLATES), required=False)
    category = serializers.CharField(required=False, max_length=1_000, help_text="Where a template posts its report.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if set(attrs) not in ({"definition"}, {"template"}, {"template", "category"}):
            raise serializers.ValidationError("Give either a definition, or a template and its category.")
        return attrs


class NewDraft(WithDefinition):
    revision = serializers.IntegerField(help_text="The one that this draft was made from.")


class OneNode(BodySerializer):
    node = serializers.DictField()
    timezone = serializers.CharField(default="UTC", max_length=100)
    quick = serializers.BooleanField(default=False, help_text="Answer at once, without the totals that take long.")


class ChoiceParameters(QueryStringSerializer):
    kind = serializers.ChoiceField(KINDS)
    text = serializers.CharField(default="", allow_blank=True, max_length=500)


class OnRevision(BodySerializer):
    revision = serializers.IntegerField(required=False, help_text="Go ahead only if the draft is still this one.")


class Publishing(OnRevision):
    resume = serializers.BooleanField(default=True, help_text="If false, a paused workflow stays paused.")


class Restoring(OnRevision):
    version = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
