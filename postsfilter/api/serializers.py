"""Serializers of query strings and bodies. An unknown name is refused, so that a misspelt one is never ignored."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.fields import BooleanField, CharField, ChoiceField, IntegerField, ListField, empty
from rest_framework.serializers import Serializer

from postsfilter.content import validation
from postsfilter.errors import NotFound
from postsfilter.language import BadValue, InvalidFilter, Problem, limits
from postsfilter.language.dates import parse_time
from postsfilter.language.names import closest_match
from postsfilter.language.numbers import parse_integer
from postsfilter.language.problems import quote
from postsfilter.posting.bulk_tagging import MAX_TOPICS_AT_ONCE
from postsfilter.results.feed import MAX_CHANGES


def refuse_unknown(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known][:20]:
        raise InvalidFilter(
            Problem(f"There is no {kind} {quote(name)}.", name[:100], suggestion=closest_match(name, known))
            for name in unknown
        )


def parse_path_id(text: str) -> int:
    """Parse an id from a URL. One that is not a valid id gives 404."""
    try:
        return parse_integer(text)
    except BadValue as error:
        raise NotFound(f"Not found: the id {error}") from None


class IsoTimeField(CharField):
    """ISO 8601 text, validated into a datetime."""

    def run_validation(self, data: Any = empty) -> Any:
        text = super().run_validation(data)
        try:
            return parse_time(text)
        except ValueError as error:
            raise ValidationError(f"{error}.") from None


class QueryStringSerializer(Serializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        # `as` cannot be the name of a class attribute.
        actor = CharField(required=False, help_text="For admins: a member or built-in actor to look as.")
        return {**super().get_fields(), "as": actor}


class QueryTextField(CharField):
    """The text of a query. Validation is left to the parser, whose errors have positions."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False, **kwargs)
        self.validators = []


class FilterParamsSerializer(QueryStringSerializer):
    q = QueryTextField(required=False, help_text="A query, such as `tag:bug OR likes:>5`.")
    search = QueryTextField(required=False, help_text="Plain words, alone or among terms, as in the explorer.")
    include_subcategories = BooleanField(default=True, help_text="For `categories` and `exclude_categories`.")
    now = IsoTimeField(required=False, help_text="The ISO 8601 time that relative dates count from.")
    timezone = CharField(required=False, help_text="The zone of dates, such as `Europe/Paris`.")


class PostParamsSerializer(QueryStringSerializer):
    include_raw = BooleanField(default=True)
    include_cooked = BooleanField(default=True)


class PageParamsSerializer(PostParamsSerializer):
    limit = IntegerField(default=50, min_value=1, max_value=1_000)
    cursor = CharField(required=False, allow_blank=True, help_text="From the previous page's `next`.")


class ListParamsSerializer(FilterParamsSerializer, PageParamsSerializer):
    pass


class ChangeParamsSerializer(PostParamsSerializer):
    limit = IntegerField(default=50, min_value=1, max_value=MAX_CHANGES)
    # A blank cursor is refused, because taking it for none would skip changes.
    cursor = CharField(required=False, help_text="From the previous answer. Without it, the feed starts now.")
    include_existing = BooleanField(default=False, help_text="Without a cursor: start with an upsert of every post.")


class ExportParamsSerializer(FilterParamsSerializer, PostParamsSerializer):
    format = ChoiceField(["csv", "jsonl"], default="csv")
    bom = BooleanField(default=False, help_text="Start the CSV with a byte order mark, for Excel.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["bom"] and attrs["format"] != "csv":
            raise ValidationError({"bom": "A byte order mark is only for CSV."})
        return attrs


class CompleteParamsSerializer(QueryStringSerializer):
    q = CharField(default="", allow_blank=True, trim_whitespace=False, max_length=limits.MAX_CHARACTERS)
    position = IntegerField(required=False, min_value=0, help_text="In code points. Default: the end.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.setdefault("position", len(attrs["q"])) > len(attrs["q"]):
            raise ValidationError({"position": "It lies past the end of q."})
        return attrs


class SuggestParamsSerializer(QueryStringSerializer):
    prefix = CharField(default="", allow_blank=True, max_length=500)


class BodySerializer(Serializer[Any]):
    """A JSON object."""

    def to_internal_value(self, data: Any) -> Any:
        refuse_unknown("field", data if isinstance(data, Mapping) else (), list(self.fields))
        return super().to_internal_value(data)


def _raw_field() -> CharField:
    return CharField(max_length=validation.MAX_RAW_CHARACTERS, trim_whitespace=False, help_text="Markdown.")


def _tags_field() -> ListField:
    name = CharField(max_length=validation.MAX_NAME_CHARACTERS)
    return ListField(child=name, required=False, max_length=validation.MAX_TAGS)


def _id_field(**kwargs: Any) -> IntegerField:
    return IntegerField(min_value=0, max_value=limits.MAX_INTEGER, **kwargs)


class NewTopicSerializer(BodySerializer):
    title = CharField(max_length=validation.MAX_TITLE_CHARACTERS)
    raw = _raw_field()
    category = CharField(required=False, allow_null=True, max_length=1_000, help_text="A slug, name, path or id.")
    tags = _tags_field()


class NewReplySerializer(BodySerializer):
    raw = _raw_field()
    reply_to_post_number = _id_field(source="reply_to", required=False, allow_null=True)
    whisper = BooleanField(default=False)


class TagChangeSerializer(BodySerializer):
    add = _tags_field()
    remove = _tags_field()
    replace = _tags_field()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"add", "remove", "replace"}:
            raise ValidationError("Give add, remove or replace.")
        return attrs


class BulkTagChangeSerializer(TagChangeSerializer):
    topic_ids = ListField(child=_id_field(), min_length=1, max_length=MAX_TOPICS_AT_ONCE)


class SavedFilterFieldsSerializer(BodySerializer):
    name = CharField(max_length=validation.MAX_NAME_CHARACTERS)
    query = QueryTextField()
    shared = BooleanField(required=False)


class SafeguardsSerializer(BodySerializer):
    revision = IntegerField(required=False, help_text="Answer 409 unless the filter still has this one.")
    protect_dependents = BooleanField(
        required=False, help_text="Answer 409 if a saved filter, workflow or report would lose this filter."
    )


class SavedFilterChangeSerializer(SavedFilterFieldsSerializer, SafeguardsSerializer):
    pass
