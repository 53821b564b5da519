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

from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.serializers import QueryStringSerializer

# drf-spectacular's settings are patched for the whole process.
_settings_lock = threading.Lock()
# These override the host's settings, which may trim paths or rename fields. Those left out cannot be patched.
_DEFAULTS = {
    name: value
    for name, value in SPECTACULAR_DEFAULTS.items()
    if not name.startswith(("SERVE_", "DEFAULT_GENERATOR_CLASS"))
}


class _SchemaParamsSerializer(QueryStringSerializer):
    format = serializers.ChoiceField(["json"], required=False)


def _keep_api_views(endpoints: list[Any]) -> list[Any]:
    return [endpoint for endpoint in endpoints if issubclass(endpoint[-1].cls, ApiView)]


def _build_request(method: str, path: str, view: Any, original_request: Any) -> Any:
    """Build the mock request for describing a view, with the guardian of whoever asked for the schema."""
    request = build_mock_request(method, path, view, original_request)
    request.guardian = original_request.parser_context["view"].guardian
    return request


class SchemaView(ApiView):
    params_serializer = _SchemaParamsSerializer

    @operation("schema", "This schema", "Schema", dict, exclude=True)
    def get(self, request: Request) -> Response:
        settings = _DEFAULTS | {
            "TITLE": "PostsFilter API",
            "DESCRIPTION": "Forum posts, through one permission-aware filter.",
            "VERSION": version("django-postsfilter"),
            "OAS_VERSION": "3.0.3",
            "SCHEMA_PATH_PREFIX_INSERT": get_script_prefix().rstrip("/"),
            "PREPROCESSING_HOOKS": [f"{__name__}._keep_api_views"],
            "POSTPROCESSING_HOOKS": [],
            "GET_MOCK_REQUEST": f"{__name__}._build_request",
            "SORT_OPERATIONS": False,
            "SORT_OPERATION_PARAMETERS": False,
        }
        with _settings_lock, patched_settings(settings):
            return Response(SchemaGenerator().get_schema(request, public=True))
