"""Views that help with writing a query: the list of filters, validation and completion."""

from dataclasses import asdict

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import response_schemas, serializers
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.problem_fixes import merge_word_errors, serialize_with_fixes
from postsfilter.language import parse
from postsfilter.language.tokens import tokenize
from postsfilter.query.completion import complete, suggest_values
from postsfilter.query.description import describe_query
from postsfilter.query.options import option_info


class FilterListView(ApiView):
    @operation("list_filters", "List filters", "Queries", response_schemas.FilterSerializer(many=True))
    def get(self, request: Request) -> Response:
        return Response(option_info(self.guardian))


class ValidateView(ApiView):
    params_serializer = serializers.FilterParamsSerializer

    @operation("validate", "Check a query", "Queries", response_schemas.ValidationSerializer)
    def get(self, request: Request) -> Response:
        """Answers 200 for a bad query too. Positions count code points in `q`, or else in `search`."""
        posts_filter = self.posts_filter
        text = self.params.get("q") or self.params.get("search", "")
        words = {"has_words": posts_filter.query != parse(text)} if "search" in self.params else {}
        return Response(
            {
                "valid": not posts_filter.errors,
                "errors": serialize_with_fixes(merge_word_errors(posts_filter.errors, text), text),
                "warnings": serialize_with_fixes(posts_filter.warnings, text),
                "canonical": None if posts_filter.errors else str(posts_filter.query),
                "description": None if posts_filter.errors else describe_query(posts_filter),
                "tokens": [asdict(token) for token in tokenize(text)],
                **words,
            }
        )


class CompleteView(ApiView):
    params_serializer = serializers.CompleteParamsSerializer

    @operation("complete", "Complete a query", "Queries", response_schemas.CompletionSerializer)
    def get(self, request: Request) -> Response:
        """An option's `text` takes the place of `q` from `start` to `end`."""
        return Response(asdict(complete(self.params["q"], self.params["position"], self.guardian)))


class SuggestView(ApiView):
    params_serializer = serializers.SuggestParamsSerializer

    @operation("suggest", "Suggest a filter's values", "Queries", list[str])
    def get(self, request: Request, key: str) -> Response:
        if not any(key in (option["key"], *option["aliases"]) for option in option_info(self.guardian)):
            raise self.guardian.not_found("filter", key)
        return Response(suggest_values(key, self.params["prefix"], self.guardian))
