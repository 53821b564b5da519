"""A route for each registered action, such as POST topics/{id}/close/."""

from typing import Any

from django.urls import URLPattern, path
from rest_framework.fields import BooleanField, CharField, ChoiceField, IntegerField
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter import posting
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.response_schemas import ResponseSerializer
from postsfilter.api.serializers import BodySerializer, parse_path_id
from postsfilter.content.validation import MAX_RAW_CHARACTERS
from postsfilter.extensions.actions import Action, ActionParameter
from postsfilter.extensions.registry import registry

_MAX_LINE_CHARACTERS = 1_000


class TopicStateSerializer(ResponseSerializer):
    id = IntegerField()
    category_id = IntegerField(allow_null=True)
    closed = BooleanField()
    archived = BooleanField()
    listed = BooleanField()


class PostStateSerializer(ResponseSerializer):
    id = IntegerField()
    topic_id = IntegerField()
    post_number = IntegerField()
    hidden = BooleanField()
    deleted = BooleanField()


def build_routes() -> list[URLPattern]:
    return [
        path(
            f"{action.target}s/<str:id>/{action.name}/",
            _build_view(action).as_view(),
            name=f"api-{action.target}-{action.name}",
        )
        for action in registry.actions.values()
    ]


def _build_view(action: Action) -> type[ApiView]:
    name, fields = f"{action.name}_{action.target}", {each.name: _build_field(each) for each in action.parameters}
    body = type(f"{name.title().replace('_', '')}Serializer", (BodySerializer,), dict(fields))
    state = TopicStateSerializer if action.target == "topic" else PostStateSerializer

    class ActionView(ApiView):
        @operation(name, action.description.rstrip("."), f"{action.target.title()}s", state, body if fields else None)
        def post(self, request: Request, id: str) -> Response:
            """The change is made on this site only."""
            return Response(posting.perform(self.guardian, action, parse_path_id(id), self.validate_body(body)))

    return ActionView


def _build_field(parameter: ActionParameter) -> Any:
    options: dict[str, Any] = {"required": parameter.required, "help_text": parameter.description}
    if parameter.kind == "choice":
        return ChoiceField(list(parameter.choices), **options)
    if parameter.kind == "markdown":
        return CharField(max_length=MAX_RAW_CHARACTERS, trim_whitespace=False, **options)
    return CharField(max_length=_MAX_LINE_CHARACTERS, **options)
