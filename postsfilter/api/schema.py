"""Serving the OpenAPI schema."""

import threading
from importlib.metadata import version
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.settings import patched_settings
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import shapes
from postsfilter.api.base import View
from postsfilter.api.openapi import operation
from postsfilter.api.parameters import Parameters

# drf-spectacular's settings are patched for the whole process.
_patching = threading.Lock()


class _SchemaParameters(Parameters):
    format = serializers.ChoiceField(["json"], required=False)


def _only_ours(endpoints: list[Any]) -> list[Any]:
    return [endpoint for endpoint in endpoints if issubclass(endpoint[-1].cls, View)]


class OpenApiSchema(View):
    parameters = _SchemaParameters

    @operation("schema", "This schema", [], exclude=True)
    def get(self, request: Request) -> Response:
        request.guardian = self.guardian  # type: ignore[attr-defined]
        settings = {
            "TITLE": "PostsFilter API",
            "DESCRIPTION": "Forum posts, through one permission-aware filter.",
            "VERSION": version("django-postsfilter"),
            "OAS_VERSION": "3.0.3",
            "APPEND_COMPONENTS": {"schemas": shapes.COMPONENTS},
            "PREPROCESSING_HOOKS": [f"{__name__}._only_ours"],
            "POSTPROCESSING_HOOKS": [],
            "SORT_OPERATIONS": False,
            "SORT_OPERATION_PARAMETERS": False,
        }
        with _patching, patched_settings(settings):
            return Response(SchemaGenerator().get_schema(request, public=True))
