"""Help with writing queries."""

from dataclasses import asdict

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import parameters, shapes
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.problem_fixes import with_fixes, with_words_joined
from postsfilter.language.tokens import tokenize
from postsfilter.query.completion import complete, suggest_values
from postsfilter.query.description import describe_query
from postsfilter.query.options import option_info

_TAGS = ["Queries"]


class FilterList(ApiView):
    @operation("list_filters", "List filters", _TAGS, responses={200: shapes.OPTIONS})
    def get(self, request: Request) -> Response:
        return Response(option_info(self.guardian))


class Validate(ApiView):
    parameters = parameters.FilterParameters

    @operation("validate", "Check a query", _TAGS, responses={200: shapes.VALIDATION})
    def get(self, request: Request) -> Response:
        """Answers 200 for a bad query too. Positions count code points in `q`. `fixed_query` applies a hint."""
        found, text = self.found, self.given.get("q", "")
        return Response(
            {
                "valid": not found.errors,
                "errors": with_fixes(with_words_joined(found.errors, text), text),
                "warnings": with_fixes(found.warnings, text),
                "canonical": None if found.errors else str(found.query),
                "description": None if found.errors else describe_query(found),
                "tokens": [asdict(token) for token in tokenize(text)],
            }
        )


class Complete(ApiView):
    parameters = parameters.CompleteParameters

    @operation("complete", "Complete a query", _TAGS, responses={200: shapes.COMPLETIONS})
    def get(self, request: Request) -> Response:
        """An option's `text` takes the place of `q` from `start` to `end`."""
        return Response(asdict(complete(self.given["q"], self.given["position"], self.guardian)))


class Suggest(ApiView):
    parameters = parameters.SuggestParameters

    @operation("suggest", "Suggest a filter's values", _TAGS, responses={200: shapes.many(shapes.TEXT)})
    def get(self, request: Request, key: str) -> Response:
        if not any(key in (option["key"], *option["aliases"]) for option in option_info(self.guardian)):
            raise self.guardian.not_found("filter", key)
        return Response(suggest_values(key, self.given["prefix"], self.guardian))
