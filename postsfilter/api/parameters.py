"""What requests may hold. Anything else is refused: a misspelt name must not pass for an absent one."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

from rest_framework import serializers

from postsfilter.content import validation
from postsfilter.language import InvalidFilter, Problem, limits
from postsfilter.language.dates import parse_time
from postsfilter.language.names import closest_match
from postsfilter.language.problems import quote
from postsfilter.posting.bulk_tagging import MAX_TOPICS_AT_ONCE

DEFAULT_LIMIT, MAX_LIMIT = 50, 1_000


def refuse_unknown(kind: str, given: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in given if name not in known][:20]:
        raise InvalidFilter(
            Problem(f"There is no {kind} {quote(name)}.", name[:100], suggestion=closest_match(name, known))
            for name in unknown
        )


def read_time(text: str) -> datetime:
    try:
        return parse_time(text)
    except ValueError as error:
        raise serializers.ValidationError(f"{error}.") from None


class QueryStringSerializer(serializers.Serializer[Any]):
    """A query string."""

    def get_fields(self) -> dict[str, Any]:
        # `as` cannot be the name of a class attribute.
        actor = serializers.CharField(required=False, help_text="For admins: a member or built-in actor to look as.")
        return {**super().get_fields(), "as": actor}


class QueryTextField(serializers.CharField):
    """The parser judges a query, so that its errors have positions."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False, **kwargs)
        self.validators = []


class FilterParameters(QueryStringSerializer):
    q = QueryTextField(required=False, help_text="A query, such as `tag:bug OR likes:>5`.")
    include_subcategories = serializers.BooleanField(
        default=True, help_text="For `categories` and `exclude_categories`."
    )
    now = serializers.CharField(required=False, help_text="The ISO 8601 time that relative dates count from.")
    timezone = serializers.CharField(required=False, help_text="The zone of dates, such as `Europe/Paris`.")

    def validate_now(self, text: str) -> Any:
        return read_time(text)


class BodyChoice(QueryStringSerializer):
    include_raw = serializers.BooleanField(default=True)
    include_cooked = serializers.BooleanField(default=True)


class ListParameters(FilterParameters, BodyChoice):
    limit = serializers.IntegerField(default=DEFAULT_LIMIT, min_value=1, max_value=MAX_LIMIT)
    cursor = serializers.CharField(required=False, allow_blank=True, help_text="From the previous page's `next`.")


class ExportParameters(FilterParameters, BodyChoice):
    format = serializers.ChoiceField(["csv", "jsonl"], default="csv")
    bom = serializers.BooleanField(default=False, help_text="Start the CSV with a byte order mark, for Excel.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["bom"] and attrs["format"] != "csv":
            raise serializers.ValidationError({"bom": "A byte order mark is only for CSV."})
        return attrs


class CompleteParameters(QueryStringSerializer):
    q = serializers.CharField(default="", allow_blank=True, trim_whitespace=False, max_length=limits.MAX_CHARACTERS)
    position = serializers.IntegerField(required=False, min_value=0, help_text="In code points. Default: the end.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.setdefault("position", len(attrs["q"])) > len(attrs["q"]):
            raise serializers.ValidationError({"position": "It lies past the end of q."})
        return attrs


class SuggestParameters(QueryStringSerializer):
    prefix = serializers.CharField(default="", allow_blank=True, max_length=500)


class BodySerializer(serializers.Serializer[Any]):
    """A JSON object."""

    def to_internal_value(self, data: Any) -> Any:
        refuse_unknown("field", data if isinstance(data, Mapping) else (), list(self.fields))
        return super().to_internal_value(data)


def _raw() -> serializers.CharField:
    return serializers.CharField(max_length=validation.MAX_RAW_CHARACTERS, trim_whitespace=False, help_text="Markdown.")


def _tags() -> serializers.ListField:
    name = serializers.CharField(max_length=validation.MAX_NAME_CHARACTERS)
    return serializers.ListField(child=name, required=False, max_length=validation.MAX_TAGS)


def _id(**kwargs: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=limits.MAX_INTEGER, **kwargs)


class NewTopic(BodySerializer):
    title = serializers.CharField(max_length=validation.MAX_TITLE_CHARACTERS)
    raw = _raw()
    category = serializers.CharField(
        required=False, allow_null=True, max_length=1_000, help_text="A slug, name, path or id."
    )
    tags = _tags()


class NewReply(BodySerializer):
    raw = _raw()
    reply_to_post_number = _id(source="reply_to", required=False, allow_null=True)
    whisper = serializers.BooleanField(default=False)


class TagChange(BodySerializer):
    add = _tags()
    remove = _tags()
    replace = _tags()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"add", "remove", "replace"}:
            raise serializers.ValidationError("Give add, remove or replace.")
        return attrs


class BulkTagChange(TagChange):
    topic_ids = serializers.ListField(child=_id(), min_length=1, max_length=MAX_TOPICS_AT_ONCE)


class SavedFilterFields(BodySerializer):
    name = serializers.CharField(max_length=validation.MAX_NAME_CHARACTERS)
    query = QueryTextField()
    shared = serializers.BooleanField(required=False)
