"""The forms of reports and research. They take their limits and defaults from the API's serializers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from django import forms
from rest_framework.fields import empty

from postsfilter.api import BodySerializer
from postsfilter.discourse import get_connection
from postsfilter.errors import ValidationErrors
from postsfilter.language import Problem
from postsfilter_reports.api.serializers import ReportBodySerializer, ResearchBodySerializer
from postsfilter_reports.research.questions import MAX_QUESTION_CHARACTERS
from postsfilter_reports.stored.reports import DELIVERY_LABELS, DESTINATION_LABELS
from postsfilter_workflows.errors import WorkflowProblem
from postsfilter_workflows.services.labels import get_label, with_labels


class LinesField(forms.Field):
    """A list, with one entry on each line."""

    widget = forms.Textarea({"rows": 2, "placeholder": "One on each line"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


class TextField(forms.CharField):
    """Normalizes the CRLF that browsers send for a line break."""

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")


def _text(label: str, help_text: str = "", **attributes: str) -> forms.Field:
    return forms.CharField(label=label, help_text=help_text, required=False, widget=forms.TextInput(attributes))


def _lines(label: str, help_text: str = "") -> forms.Field:
    return LinesField(label=label, help_text=help_text, required=False)


def _number(label: str, help_text: str = "") -> forms.Field:
    widget = forms.TextInput({"inputmode": "numeric"})
    return forms.IntegerField(label=label, help_text=help_text, required=False, widget=widget)


def _query(label: str, placeholder: str) -> forms.Field:
    attributes = {"aria-label": label, "placeholder": placeholder, "data-query-box": True, "data-feedback": "feedback"}
    return TextField(label=label, required=False, widget=forms.Textarea(attributes))


def _actor() -> forms.Field:
    attributes = {"data-suggest": "username", "data-always": "system"}
    return _text("Read as", "Without one, only what everyone may see reaches the model.", **attributes)


def _model() -> forms.Field:
    return _text("Model", "A name from POSTSFILTER_LLM_MODELS. Without one, the default model.")


class SerializerForm(forms.Form):
    """A form that an API serializer also validates. Once it is valid, `settings` holds the serializer's data."""

    serializer_class: ClassVar[type[BodySerializer]]
    # The form field for each node parameter that has a different name.
    field_of_parameter: ClassVar[dict[str, str]] = {}
    settings: dict[str, Any]

    def __init__(self, data: Any = None, initial: Mapping[str, Any] | None = None) -> None:
        defaults = {
            name: field.default for name, field in self.serializer_class().fields.items() if field.default is not empty
        }
        super().__init__(data, initial={**defaults, **(initial or {})}, auto_id="%s", label_suffix="")

    def clean(self) -> None:
        api_fields = self.serializer_class().fields
        data = {
            name: value
            for name, value in self.cleaned_data.items()
            if name in api_fields and value not in (None, "", [])
        }
        serializer = self.serializer_class(data=data)
        if serializer.is_valid():
            self.settings = dict(serializer.validated_data)
        for name, errors in serializer.errors.items():
            if name not in self.errors:
                self.add_error(name, _first_message(errors))

    def add_save_errors(self, error: Exception) -> None:
        """Add the errors of a failed save, each to the field that it is about."""
        for problem in error.errors if isinstance(error, ValidationErrors) else [Problem(str(error))]:
            self.add_error(*self._locate(problem))

    def labelled_errors(self) -> Iterator[str]:
        for name, errors in self.errors.items():
            yield from (self._labelled(name, str(error)) for error in errors)

    def format_problem(self, problem: Problem | str) -> str:
        """A workflow's problem in terms of the form's labels, not of nodes and parameters."""
        return self._labelled(*self._locate(Problem(problem) if isinstance(problem, str) else problem))

    def _locate(self, problem: Problem) -> tuple[str | None, str]:
        """The field that a problem is about, and its message."""
        labels = {name: str(field.label) for name, field in self.fields.items() if not field.widget.is_hidden}
        if not isinstance(problem, WorkflowProblem):
            return None, with_labels(str(problem), labels)
        name = self.field_of_parameter.get(problem.field or "", problem.field or "")
        if name in labels:
            return name, with_labels(str(replace(problem, node=None, field=None)), labels)
        place = {"field": get_label(name)} if name else {"node": None}
        return None, with_labels(str(replace(problem, **place)), labels)

    def _labelled(self, name: str | None, message: str) -> str:
        label = self.fields[name].label if name in self.fields else None
        return f"{label}: {message}" if label and f"“{label}”" not in message else message


def _first_message(errors: Any) -> str:
    """REST framework nests a list's errors by position."""
    return str(errors[0]) if isinstance(errors, list) else _first_message(next(iter(errors.values())))


class ResearchForm(SerializerForm):
    serializer_class = ResearchBodySerializer

    question = _text(
        "Ask in plain words",
        placeholder="e.g. What did people complain about this month?",
        maxlength=str(MAX_QUESTION_CHARACTERS),
    )
    query = _query("Posts to read", "e.g. after:30 days ago")
    goals = TextField(label="What to find out", widget=forms.Textarea({"rows": 3}))
    actor_username = _actor()
    max_posts = _number("Most posts")
    model = _model()


class ReportForm(SerializerForm):
    serializer_class = ReportBodySerializer
    field_of_parameter = {"to": "recipients", "title": "name", "subject": "name", "body": "deliver_as"}
    layout = {
        "Name and period": ("name", "period"),
        "Schedule": ("cron", "interval", "timezone"),
        "Posts": ("categories", "exclude_categories", "tags", "exclude_tags", "query", "actor_username"),
        "Summary": ("instructions", "priority_groups", "sample_size", "tokens_per_post", "model", "include_chart"),
        "Delivery": (
            "deliver_as",
            "deliver_to",
            "category",
            "topic_id",
            "recipients",
            "include_empty",
            "allow_wider_audience",
        ),
    }

    name = forms.CharField(label="Name")
    period = _text("Period", "How far back each report looks, such as 7 days or 1 month.")
    # The page's script puts the editor's schedule controls in place of these two.
    cron = _text("Cron expression")
    interval = _text("Every")
    timezone = _text("Time zone", "Such as Europe/Paris. Without one, the site's.", list="zones")
    categories = _lines("Categories", "By name, slug or id. An id survives a rename.")
    exclude_categories = _lines("Exclude categories")
    tags = _lines("Tags")
    exclude_tags = _lines("Exclude tags")
    query = _query("Query", "e.g. likes:>2")
    actor_username = _actor()
    instructions = TextField(label="Instructions", required=False, widget=forms.Textarea({"rows": 3}))
    priority_groups = _lines("Priority groups", "Their members' posts are read first.")
    sample_size = _number("Sample size", "How many of the most liked posts the model reads.")
    tokens_per_post = _number("Tokens per post", "A longer post loses its middle.")
    model = _model()
    deliver_as = forms.ChoiceField(label="Deliver as", choices=DELIVERY_LABELS, required=False)
    deliver_to = forms.ChoiceField(label="Post it on", choices=DESTINATION_LABELS, required=False)
    category = _text(
        "The new topic's category",
        "Without one, everyone can read the topic.",
        **{"data-suggest": "category"},
    )
    topic_id = _number("The topic to reply in, by id")
    recipients = _lines("E-mail recipients", "Such as sam@example.org or Sam <sam@example.org>. Commas work too.")
    include_chart = forms.BooleanField(label="Add a chart of the posts over time", required=False)
    include_empty = forms.BooleanField(label="Report on an empty period too", required=False)
    allow_wider_audience = forms.BooleanField(
        label="Deliver even to those who may not read its sources",
        help_text="A run's page and the editor call this “Allow wider audience”.",
        required=False,
    )
    revision = forms.IntegerField(label="Revision", required=False, widget=forms.HiddenInput)
    discard_changes = forms.BooleanField(label="Discard these changes when saving", required=False)

    def __init__(self, data: Any = None, initial: Mapping[str, Any] | None = None) -> None:
        super().__init__(data, {"deliver_to": "site", **(initial or {})})
        connection = get_connection()
        if connection and connection.api_key:
            self.fields["deliver_to"].help_text = f"For a topic or a reply. The forum is {connection.url}."
        elif "discourse" not in (self.initial["deliver_to"], self.data.get("deliver_to")):
            del self.fields["deliver_to"]

    def clean(self) -> None:
        super().clean()
        # An emptied schedule must not turn into the default one.
        if "cron" in self.data and not (self.cleaned_data.get("cron") or self.cleaned_data.get("interval")):
            self.add_error(None, "The schedule is empty. Fill in the field after “Repeat”.")

    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {
            heading: [self[name] for name in names if name in self.fields] for heading, names in self.layout.items()
        }

    def differences(self) -> Iterator[tuple[str, str]]:
        """The label and the stored value of each setting for which something else was sent."""
        for fields in self.sections().values():
            for bound in fields:
                stored, sent = (_display_value(bound.field, value) for value in (bound.initial, bound.data))
                if stored != sent:
                    yield str(bound.label), stored


def _display_value(field: forms.Field, value: Any) -> str:
    if isinstance(field, forms.BooleanField):
        return "yes" if value else "no"
    text = " ".join(str(field.prepare_value(value) or "").split())
    return (DELIVERY_LABELS | DESTINATION_LABELS).get(text, text) if isinstance(field, forms.ChoiceField) else text
