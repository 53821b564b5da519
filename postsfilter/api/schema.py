"""Serving the OpenAPI schema."""

import threading
from importlib.metadata import version
from typing import Any

from django.urls import get_script_prefix
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import build_mock_request
from drf_spectacular.settings import SPECTACULAR_DEFAULTS, patched_settings
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import shapes
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.parameters import QueryStringSerializer

# drf-spectacular's settings are patched for the whole process.
_patching = threading.Lock()
# In place of the host's, which may trim paths or rename fields. The rest cannot be patched, and are not used.
_DEFAULTS = {
    name: value
    for name, value in SPECTACULAR_DEFAULTS.items()
    if not name.startswith(("SERVE_", "DEFAULT_GENERATOR_CLASS"))
}


class _SchemaParameters(QueryStringSerializer):
    format = serializers.ChoiceField(["json"], required=False)


def _only_ours(endpoints: list[Any]) -> list[Any]:
    return [endpoint for endpoint in endpoints if issubclass(endpoint[-1].cls, ApiView)]


def _with_guardian(method: str, path: str, view: Any, asked: Any) -> Any:
    """The stand-in request that each view is described under."""
    request = build_mock_request(method, path, view, asked)
    request.guardian = asked.parser_context["view"].guardian
    return request


class OpenApiSchema(ApiView):
    parameters = _SchemaParameters

    @operation("schema", "This schema", [], exclude=True)
    def get(self, request: Request) -> Response:
        settings = _DEFAULTS | {
            "TITLE": "PostsFilter API",
            "DESCRIPTION": "Forum posts, through one permission-aware filter.",
            "VERSION": version("django-postsfilter"),
            "OAS_VERSION": "3.0.3",
            "SCHEMA_PATH_PREFIX_INSERT": get_script_prefix().rstrip("/"),
            "APPEND_COMPONENTS": {"schemas": shapes.COMPONENTS},
            "PREPROCESSING_HOOKS": [f"{__name__}._only_ours"],
            "POSTPROCESSING_HOOKS": [],
            "GET_MOCK_REQUEST": f"{__name__}._with_guardian",
            "SORT_OPERATIONS": False,
            "SORT_OPERATION_PARAMETERS": False,
        }
        with _patching, patched_settings(settings):
            return Response(SchemaGenerator().get_schema(request, public=True))
