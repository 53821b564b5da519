"""The shapes of requests and answers about runs."""

from typing import Any

from rest_framework import serializers

from postsfilter.api import (
    BOOLEAN,
    INTEGER,
    TEXT,
    TIME,
    BodySerializer,
    QueryStringSerializer,
    many,
    or_null,
    read_time,
    record,
)
from postsfilter.language import MAX_INTEGER
from postsfilter_workflows.models import Status

RUN = record(
    ("nodes", "note", "warnings"),
    id=INTEGER,
    name=TEXT,
    workflow_id=or_null(INTEGER),
    version=or_null(INTEGER),
    cause=TEXT,
    status=TEXT,
    error=or_null(TEXT),
    dry_run=BOOLEAN,
    now=TIME,
    created_at=TIME,
    finished_at=or_null(TIME),
    replaced_by_id=or_null(INTEGER),
    nodes={"type": "object"},
    note=or_null(TEXT),
    warnings=many(TEXT),
)


class _Expecting(BodySerializer):
    revision = serializers.IntegerField(required=False, help_text="Refuse unless the draft is at this revision.")
    version = serializers.IntegerField(
        required=False, allow_null=True, help_text="Refuse unless this version is the published one. Null means none."
    )


class NewRun(_Expecting):
    dry_run = serializers.BooleanField(default=False)
    draft = serializers.BooleanField(default=False, help_text="Run the draft, not the published version.")
    until = serializers.CharField(required=False, max_length=100, help_text="Run only what leads to this node.")
    now = serializers.CharField(required=False, help_text="The ISO 8601 time that relative dates count from.")
    post_id = serializers.IntegerField(
        required=False, min_value=0, max_value=MAX_INTEGER, help_text="The post for a Post created trigger."
    )

    def validate_now(self, text: str) -> Any:
        return read_time(text)


class RestartRun(_Expecting):
    repeat_writes = serializers.BooleanField(
        default=False, help_text="Go ahead even if the run has already posted, tagged or sent something."
    )


class _Paging(QueryStringSerializer):
    limit = serializers.IntegerField(default=50, min_value=1, max_value=1_000)


class RunParameters(_Paging):
    workflow_id = serializers.IntegerField(required=False, min_value=0, max_value=MAX_INTEGER)
    status = serializers.ChoiceField(Status.values, required=False)
    before_id = serializers.IntegerField(required=False, min_value=0, max_value=MAX_INTEGER, help_text="A run's id.")


class ItemParameters(_Paging):
    node = serializers.CharField(max_length=100)
    output = serializers.CharField(required=False, max_length=100, help_text="One side of If: true or false.")
    offset = serializers.IntegerField(default=0, min_value=0, max_value=MAX_INTEGER)
