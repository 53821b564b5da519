"""Filtering by query parameters: a django-filter `FilterSet`, and a DRF filter back end for a host's own views."""

import csv
from typing import Any

import django_filters
from django import forms
from django.db import NotSupportedError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.functional import cached_property
from django.utils.html import format_html
from drf_spectacular.plumbing import get_view_model
from rest_framework import serializers
from rest_framework.filters import BaseFilterBackend
from rest_framework.request import Request

from postsfilter.api.serializers import FilterParamsSerializer
from postsfilter.language import InvalidFilter, Problem, Query, all_of, any_of, limits, parse, term
from postsfilter.language.query import without_origins
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.options import option_info
from postsfilter.query.posts_filter import PostsFilter


def get_filter_params(guardian: Guardian) -> dict[str, dict[str, Any]]:
    """Map each parameter name that the actor may use to its filter's `option_info` entry."""
    return {
        prefix + key: option
        for option in option_info(guardian)
        for key in (option["key"], *option["aliases"])
        for prefix in (("",) if option["directive"] else ("", "exclude_"))
    }


def describe_filter_params(guardian: Guardian) -> dict[str, str]:
    """Map the same names to their descriptions in an OpenAPI schema."""
    return {name: _describe_param(name, option) for name, option in get_filter_params(guardian).items()}


def _describe_param(name: str, option: dict[str, Any]) -> str:
    if name != option["key"]:
        relation = "The opposite of" if name.startswith("exclude_") else "The same as"
        return f"{relation} `{option['key']}`."
    choices = f" Takes {', '.join(option['choices'])}." if option["choices"] else ""
    return f"{option['description']}{choices}"


class ValuesField(forms.Field):
    """Values from a repeated parameter, or separated by commas. Double quotes keep a comma in a value."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        value = [value] if isinstance(value, str) else value
        if sum(map(len, value)) > limits.MAX_CHARACTERS:
            raise forms.ValidationError(limits.TOO_LONG)
        try:
            rows = [next(csv.reader([text], skipinitialspace=True, strict=True)) for text in value]
        except csv.Error:
            raise forms.ValidationError("A quote is never closed, or a line break stands outside one.") from None
        return [cell for row in rows for cell in row or [""]]


class TermFilter(django_filters.Filter):
    field_class = ValuesField


class SubqueryField(forms.Field):
    """The query of a filter such as `topic_has`. Those of a repeated parameter are alternatives, as values are."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[Query]:
        texts = [value] if isinstance(value, str) else value
        if sum(map(len, texts)) > limits.MAX_CHARACTERS:
            raise forms.ValidationError(limits.TOO_LONG)
        if not all(text.strip() for text in texts):
            raise forms.ValidationError("It needs a query.")
        queries = [parse(text) for text in texts]
        if problems := [problem for query in queries for problem in query.problems]:
            raise forms.ValidationError("%(problem)s", params={"problem": problems[0].message})
        return [without_origins(any_of(queries))]


class SubqueryFilter(django_filters.Filter):
    field_class = SubqueryField


class PostFilterSet(django_filters.FilterSet):
    """Takes `q`, `include_subcategories`, and any key, alias or `exclude_` key, which is ANDed with `q` as a tree."""

    q = django_filters.Filter()
    include_subcategories = django_filters.BooleanFilter()

    def __init__(self, data: Any = None, queryset: QuerySet[Post] | None = None, **kwargs: Any) -> None:
        guardian = kwargs.pop("guardian", None) or Guardian(getattr(kwargs.get("request"), "user", None))
        # The set is always bound, because django-filter returns an unbound set's queryset without filtering it.
        super().__init__(data or {}, Post.objects.all() if queryset is None else queryset, **kwargs)
        self.guardian = guardian.snapshot()
        self._query_problems: list[Problem] | None = None
        # Only the parameters in the data get a field. A form of all ninety would take longer than the query.
        for name in self.data:
            if name not in PostFilterSet.base_filters and name in self.options:
                filter_class = SubqueryFilter if self.options[name]["value_type"] == "query" else TermFilter
                self.filters[name] = filter_class(name, label=name)

    @cached_property
    def options(self) -> dict[str, dict[str, Any]]:
        return get_filter_params(self.guardian)

    def is_valid(self) -> bool:
        return not self.errors

    @property
    def errors(self) -> Any:
        """The form's errors and the query's, so that django-filter's views and its REST backend refuse both."""
        if self._query_problems is None:
            self._query_problems = self._find_query_problems() if self.form.is_valid() else []
            for problem in self._query_problems:
                self._add_form_error(problem)
        return self.form.errors

    def _find_query_problems(self) -> list[Problem]:
        try:
            return PostsFilter(self.to_query(), self.guardian).errors
        except InvalidFilter as invalid:
            return invalid.errors

    def _add_form_error(self, problem: Problem) -> None:
        name = "q" if problem.start is not None else problem.fragment.partition(":")[0]
        # The text is passed as a parameter, because django-filter formats each message with %.
        error = forms.ValidationError("%(problem)s", "invalid", {"problem": str(problem)})
        self.form.add_error(name if name in self.form.fields else None, error)

    def to_query(self) -> Query:
        if not self.form.is_valid():
            errors = self.form.errors.items()
            raise InvalidFilter(Problem(f"{name}: {text}", name) for name, texts in errors for text in texts)
        params = dict(self.form.cleaned_data)
        query = parse(params.pop("q") or "")
        exact = params.pop("include_subcategories") is False
        is_category = {name: self.options[name]["key"] == "category" for name in params}
        if exact and not any(is_category.values()):
            message = "include_subcategories applies to the parameters for categories. In q, write category:=NAME."
            raise InvalidFilter([Problem(message, "include_subcategories")])
        terms = (term(name, *values, exact=exact and is_category[name]) for name, values in params.items())
        return all_of([query, *terms])

    def filter_queryset(self, queryset: QuerySet[Post]) -> QuerySet[Post]:
        if self._query_problems:
            raise InvalidFilter(self._query_problems)
        return PostsFilter(self.to_query(), self.guardian, scope=queryset).search()


class PostsFilterBackend(BaseFilterBackend):
    """Narrows a DRF view's posts to those that `request.user` may see and that match the query parameters.

    Views over other models, and parameters that are not filters, are left alone.
    """

    # Names of filters that the view uses for parameters of its own.
    ignored_params: tuple[str, ...] = ()

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        if not _is_post_model(getattr(queryset, "model", None)):
            return queryset
        guardian = Guardian(request.user).snapshot()
        filterset = PostFilterSet(self._validate_params(request, guardian), guardian=guardian)
        if not filterset.is_valid():
            raise serializers.ValidationError({name: list(messages) for name, messages in filterset.errors.items()})
        posts_filter = PostsFilter(filterset.to_query(), guardian)
        scope = Post.objects.filter(pk__in=queryset.values("pk"))
        if posts_filter.limit is not None:
            # max_results counts only the posts in the view's queryset.
            posts_filter.scope = scope
        matches = posts_filter.search()
        # For a detail view, EXISTS checks the one post, where IN would first list every match.
        is_detail = (view.lookup_url_kwarg or view.lookup_field) in view.kwargs
        is_match = Exists(matches.filter(pk=OuterRef("pk"))) if is_detail else Q(pk__in=matches.values("pk"))
        try:
            # Filtering the view's own queryset keeps its annotations, prefetches and ordering.
            posts = queryset.filter(is_match)
        except (TypeError, NotSupportedError):
            # A slice or a union cannot be filtered.
            posts = scope.filter(is_match)
        if posts.ordered and not any(directive.key == "order" for directive in posts_filter.query.directives):
            return posts
        return posts.order_by(*posts_filter.order_by)

    def _validate_params(self, request: Request, guardian: Guardian) -> Any:
        """Refuse what the filter set would ignore, because ignoring a parameter widens the result."""
        params = request.query_params.copy()
        for name in self.ignored_params:
            params.pop(name, None)
        forbidden = get_filter_params(Guardian.for_username("system")).keys() - get_filter_params(guardian).keys()
        errors = {name: ["There is no such filter."] for name in params if name in forbidden}
        for name in PostFilterSet.base_filters:
            if len(params.getlist(name)) > 1:
                errors[name] = ["This parameter may be given only once."]
        if errors:
            raise serializers.ValidationError(errors)
        serializer = FilterParamsSerializer(data={"include_subcategories": params.get("include_subcategories", True)})
        serializer.is_valid(raise_exception=True)
        params["include_subcategories"] = str(serializer.validated_data["include_subcategories"])
        return params

    def to_html(self, request: Request, queryset: Any, view: Any) -> str:
        """The form in the browsable API's Filters dialog."""
        if not _is_post_model(getattr(queryset, "model", None)):
            return ""
        form = '<h2>Query</h2><form><input class="form-control" name="q" aria-label="Query" value="{}"></form>'
        return format_html(form, request.query_params.get("q", ""))

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        if not _is_post_model(get_view_model(view, emit_warnings=False)):
            return []
        fields = FilterParamsSerializer().fields
        descriptions = {name: str(fields[name].help_text) for name in PostFilterSet.base_filters}
        descriptions |= describe_filter_params(Guardian(getattr(view.request, "user", None)))
        types = {"include_subcategories": "boolean"}
        return [
            {"name": name, "in": "query", "description": description, "schema": {"type": types.get(name, "string")}}
            for name, description in descriptions.items()
            if name not in self.ignored_params
        ]


def _is_post_model(model: Any) -> bool:
    return isinstance(model, type) and issubclass(model, Post)
