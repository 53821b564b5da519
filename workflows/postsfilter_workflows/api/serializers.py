"""Serializers that validate requests, and those that describe the responses to drf-spectacular."""

from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.fields import (
    BooleanField,
    CharField,
    ChoiceField,
    DateTimeField,
    DictField,
    IntegerField,
    ListField,
)

from postsfilter.api import BodySerializer, IsoTimeField, ProblemSerializer, QueryStringSerializer, ResponseSerializer
from postsfilter.extensions import registry
from postsfilter.language import MAX_INTEGER
from postsfilter_workflows.api.choices import KINDS
from postsfilter_workflows.models import Status
from postsfilter_workflows.services.workflows import MAX_RUNS_PER_HOUR


class WithDefinitionSerializer(BodySerializer):
    definition = DictField(help_text="The workflow's JSON.")


class NewWorkflowSerializer(BodySerializer):
    definition = DictField(required=False, help_text="The workflow's JSON.")
    template = ChoiceField([], required=False)
    category = CharField(required=False, max_length=1_000, help_text="Where a template posts its report.")

    def get_fields(self) -> dict[str, Any]:
        # Plugins may add templates after this module is imported.
        return super().get_fields() | {"template": ChoiceField(list(registry.templates), required=False)}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if set(attrs) not in ({"definition"}, {"template"}, {"template", "category"}):
            raise ValidationError("Give either a definition, or a template and its category.")
        return attrs


class NewDraftSerializer(WithDefinitionSerializer):
    revision = IntegerField(help_text="The one that this draft was made from.")


class OneNodeSerializer(BodySerializer):
    node = DictField()
    timezone = CharField(default="UTC", max_length=100)
    quick = BooleanField(default=False, help_text="Answer at once, without the totals that take long.")


class _RevisionSerializer(BodySerializer):
    revision = IntegerField(required=False, help_text="Go ahead only if the draft is still this one.")


class PublishingSerializer(_RevisionSerializer):
    resume = BooleanField(default=True, help_text="If false, a paused workflow stays paused.")


class RestoringSerializer(_RevisionSerializer):
    version = IntegerField(min_value=1, max_value=2**31 - 1)


class _ExpectedVersionSerializer(BodySerializer):
    revision = IntegerField(required=False, help_text="Refuse unless the draft is at this revision.")
    version = IntegerField(
        required=False, allow_null=True, help_text="Refuse unless this version is the published one. Null means none."
    )


class NewRunSerializer(_ExpectedVersionSerializer):
    dry_run = BooleanField(default=False)
    draft = BooleanField(default=False, help_text="Run the draft, not the published version.")
    until = CharField(required=False, max_length=100, help_text="Run only what leads to this node.")
    now = IsoTimeField(required=False, help_text="The ISO 8601 time that relative dates count from.")
    post_id = IntegerField(
        required=False, min_value=0, max_value=MAX_INTEGER, help_text="The post, for a trigger with a query."
    )


class RestartRunSerializer(_ExpectedVersionSerializer):
    repeat_writes = BooleanField(
        default=False, help_text="Go ahead even if the run has already posted, tagged or sent something."
    )


class RunLimitSerializer(BodySerializer):
    max_runs_per_hour = IntegerField(allow_null=True, min_value=1, max_value=MAX_RUNS_PER_HOUR)


class DecisionSerializer(BodySerializer):
    approve = BooleanField()


class ChoiceParamsSerializer(QueryStringSerializer):
    kind = ChoiceField(KINDS)
    text = CharField(default="", allow_blank=True, max_length=500)


class _LimitSerializer(QueryStringSerializer):
    limit = IntegerField(default=50, min_value=1, max_value=1_000)


class RunParamsSerializer(_LimitSerializer):
    workflow_id = IntegerField(required=False, min_value=0, max_value=MAX_INTEGER)
    status = ChoiceField(Status.values, required=False)
    before_id = IntegerField(required=False, min_value=0, max_value=MAX_INTEGER, help_text="A run's id.")


class ItemParamsSerializer(_LimitSerializer):
    node = CharField(max_length=100)
    output = CharField(required=False, max_length=100, help_text="One side of If: true or false.")
    offset = IntegerField(default=0, min_value=0, max_value=MAX_INTEGER)


class RunSerializer(ResponseSerializer):
    id = IntegerField()
    name = CharField()
    workflow_id = IntegerField(allow_null=True)
    version = IntegerField(allow_null=True)
    cause = CharField()
    status = CharField()
    error = CharField(allow_null=True)
    dry_run = BooleanField()
    now = DateTimeField()
    created_at = DateTimeField()
    finished_at = DateTimeField(allow_null=True)
    replaced_by_id = IntegerField(allow_null=True)
    nodes = DictField(required=False)
    note = CharField(required=False, allow_null=True)
    waiting = CharField(required=False, allow_null=True, help_text="What it waits for, other than a free worker.")
    warnings = ListField(child=CharField(), required=False)


class WorkflowSerializer(ResponseSerializer):
    id = IntegerField()
    name = CharField()
    state = CharField()
    revision = IntegerField()
    version = IntegerField(allow_null=True)
    has_unpublished_changes = BooleanField()
    next_run_at = DateTimeField(allow_null=True)
    max_runs_per_hour = IntegerField(allow_null=True)
    is_over_limit = BooleanField()
    queued_runs = IntegerField()
    trigger_errors = DictField(child=CharField(), help_text="By node, why a trigger is failing.")
    last_run = RunSerializer(allow_null=True)
    definition = DictField(required=False)
    notes = ProblemSerializer(many=True, required=False)


class CancelledSerializer(ResponseSerializer):
    cancelled = IntegerField()


class ApprovalSerializer(ResponseSerializer):
    id = IntegerField()
    workflow = CharField()
    run_id = IntegerField()
    state = CharField(help_text="open, approved, rejected, expired or cancelled")
    decided_by = CharField(allow_null=True)
    expires_at = DateTimeField(allow_null=True)
    may_decide = BooleanField()
    withheld = CharField(allow_null=True, help_text="Why the question and the actions are not shown.")
    question = CharField(allow_null=True)
    actions = ListField(child=DictField())
    later_nodes = ListField(child=CharField())


class VersionSerializer(ResponseSerializer):
    number = IntegerField()
    created_at = DateTimeField()
    definition = DictField()


class FindingsSerializer(ResponseSerializer):
    errors = ProblemSerializer(many=True)  # type: ignore[assignment]
    notes = ProblemSerializer(many=True)


class TemplateSerializer(ResponseSerializer):
    key = CharField()
    name = CharField()
    description = CharField()


class ChoiceSerializer(ResponseSerializer):
    value = CharField()
    label = CharField()  # type: ignore[assignment]
    depth = IntegerField()


class ObjectListSerializer(ResponseSerializer):
    results = ListField(child=DictField())
