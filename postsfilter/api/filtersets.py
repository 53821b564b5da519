"""Every filter as a plain parameter. Parameters become a tree, which is ANDed with `q`."""

import csv
from typing import Any

import django_filters
from django import forms
from django.db.models import QuerySet

from postsfilter.language import InvalidFilter, Problem, Query, all_of, limits, parse, term
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.options import option_info
from postsfilter.query.posts_filter import PostsFilter


def filter_parameters(guardian: Guardian) -> dict[str, dict[str, Any]]:
    """Each parameter that the actor may use, with its filter's `option_info`."""
    return {
        prefix + key: option
        for option in option_info(guardian)
        for key in (option["key"], *option["aliases"])
        for prefix in (("",) if option["directive"] else ("", "exclude_"))
    }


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


class PostFilterSet(django_filters.FilterSet):
    """Takes `q`, `include_subcategories`, and any key, alias or `exclude_` key of the language."""

    q = django_filters.Filter()
    include_subcategories = django_filters.BooleanFilter()

    def __init__(self, data: Any = None, queryset: QuerySet[Post] | None = None, **kwargs: Any) -> None:
        guardian = kwargs.pop("guardian", None) or Guardian(getattr(kwargs.get("request"), "user", None))
        # Always bound: django-filter gives an unbound set's queryset back without asking the guardian.
        super().__init__(data or {}, Post.objects.all() if queryset is None else queryset, **kwargs)
        self.guardian = guardian.snapshot()
        self._query_problems: list[Problem] | None = None
        self.options = filter_parameters(self.guardian)
        # Only those that are given: building a form of ninety fields would cost more than the query.
        self.filters.update({name: TermFilter(name, label=name) for name in self.data if name in self.options})

    def is_valid(self) -> bool:
        return not self.errors

    @property
    def errors(self) -> Any:
        """The form's errors and the query's, so that django-filter's views and its REST backend refuse both."""
        if self._query_problems is None:
            self._query_problems = self._find_query_problems() if self.form.is_valid() else []
            self._add_to_form(self._query_problems)
        return self.form.errors

    def _find_query_problems(self) -> list[Problem]:
        try:
            return PostsFilter(self.to_query(), self.guardian).errors
        except InvalidFilter as invalid:
            return invalid.errors

    def _add_to_form(self, problems: list[Problem]) -> None:
        for problem in problems:
            name = "q" if problem.start is not None else problem.fragment.partition(":")[0]
            # As a parameter, because django-filter formats each message with %.
            error = forms.ValidationError("%(problem)s", "invalid", {"problem": str(problem)})
            self.form.add_error(name if name in self.form.fields else None, error)

    def to_query(self) -> Query:
        if not self.form.is_valid():
            errors = self.form.errors.items()
            raise InvalidFilter(Problem(f"{name}: {message}", name) for name, each in errors for message in each)
        given = dict(self.form.cleaned_data)
        typed = parse(given.pop("q") or "")
        only_itself = given.pop("include_subcategories") is False
        is_categorical = {name: self.options[name]["key"] == "category" for name in given}
        if only_itself and not any(is_categorical.values()):
            message = "include_subcategories applies to the parameters for categories. In q, write category:=NAME."
            raise InvalidFilter([Problem(message, "include_subcategories")])
        terms = (term(name, *values, exact=only_itself and is_categorical[name]) for name, values in given.items())
        return all_of([typed, *terms])

    def filter_queryset(self, queryset: QuerySet[Post]) -> QuerySet[Post]:
        if self._query_problems:
            raise InvalidFilter(self._query_problems)
        return PostsFilter(self.to_query(), self.guardian, scope=queryset).search()
