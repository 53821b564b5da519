"""A node type is a set of operations. An operation's fields are its parameter schema."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from postsfilter.errors import PostsFilterError
from postsfilter.language import MAX_INTEGER, MAX_VALUES, InvalidFilter, Query, closest_match
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.definitions.literal_secrets import Redaction
from postsfilter_workflows.definitions.pydantic_messages import explain
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.runtime.audience import Source
from postsfilter_workflows.runtime.context import Context

Json = dict[str, Any]

# Parameters with these widgets are programs themselves, and take no expressions.
VERBATIM_WIDGETS = ("code", "template", "instructions", "fixed")


def _as_list(value: Any) -> Any:
    if value == "":
        return []
    listed = value if isinstance(value, list | tuple) else [value]
    return [inner for each in listed for inner in (each if isinstance(each, list | tuple) else [each])]


Names = Annotated[list[str], BeforeValidator(_as_list), Field(max_length=MAX_VALUES)]
Id = Annotated[int, Field(ge=0, le=MAX_INTEGER)]


def parameter(
    default: Any, description: str, *, widget: str = "", group: str = "", options: Iterable[str] = (), **limits: Any
) -> Any:
    """A field of an operation. A default of `...` makes it required. `options` are offered, not enforced."""
    hints: dict[str, Any] = {
        name: hint for name, hint in (("widget", widget), ("group", group), ("options", list(options))) if hint
    }
    return Field(default, description=description, json_schema_extra=hints, **limits)


@dataclass
class Review:
    """What an operation finds wrong with itself before it is published."""

    node: Node
    timezone: tzinfo
    errors: list[WorkflowProblem] = field(default_factory=list)
    notes: list[WorkflowProblem] = field(default_factory=list)

    def error(self, parameter: str | None, message: str, suggestion: str | None = None) -> None:
        self.errors.append(WorkflowProblem(message, suggestion=suggestion, node=self.node.name, field=parameter))

    def note(self, parameter: str | None, message: str) -> None:
        self.notes.append(WorkflowProblem(message, node=self.node.name, field=parameter))

    def warn(self, parameter: str | None, message: str) -> None:
        """A note that runs are going to go wrong. It does not stop publishing, as the cause may pass."""
        self.notes.append(WorkflowWarning(message, node=self.node.name, field=parameter))

    @contextmanager
    def of(self, parameter: str | None) -> Iterator[None]:
        """An error raised inside becomes one of that parameter."""
        try:
            yield
        except (PostsFilterError, InvalidFilter) as error:
            self.error(parameter, str(error))


class Operation(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    # "item": `run` is called for each input item. "input": once, even with no item. "distinct":
    # `run_together` is called once, with an operation for each item whose parameters differ.
    runs_for_each: ClassVar[str] = "item"
    # Whether `review` looks at the forum or the settings, which may change before the node runs.
    reviews_surroundings: ClassVar[bool] = False
    takes_secrets: ClassVar[bool] = False

    # The parameters whose values came from expressions.
    _computed: frozenset[str] = frozenset()

    @classmethod
    def run_together(cls, operations: list[Self], context: Context) -> Iterable[Json]:
        raise NotImplementedError

    def run(self, context: Context) -> Iterable[Json | tuple[str, Json]]:
        """Give each item's json or, where the node has several outputs, (output, json)."""
        raise NotImplementedError

    def predict_audience(self, sources: set[Source]) -> None:
        """Fail now where the audience check is sure to fail later. Parameters are as in `review`."""

    def predict_query(self) -> Query | None:
        """For a node that reads: the posts that it would read now, where its `queries` do not say so."""
        return None

    def review(self, review: Review) -> None:
        """A parameter that holds an expression is None here."""

    @classmethod
    def hints_of(cls, name: str) -> Json:
        hints = cls.model_fields[name].json_schema_extra if name in cls.model_fields else None
        return hints if isinstance(hints, dict) else {}

    @classmethod
    def widget_of(cls, name: str) -> str:
        return str(cls.hints_of(name).get("widget", ""))

    @classmethod
    def redactions(cls, node: Node, to_store: bool = False) -> dict[str, Redaction]:
        """For each parameter that could take `secret("NAME")` in place of a typed secret."""
        typed = node.parameters if cls.takes_secrets else {}
        return {name: Redaction(name, value, cls.widget_of(name), to_store) for name, value in typed.items()}

    @classmethod
    def read(cls, node: Node, values: Mapping[str, Any], computed: Iterable[str] = ()) -> "Operation":
        try:
            operation = cls.model_validate(values)
        except ValidationError as error:
            flaws = []
            for each in error.errors():
                message, suggestion = explain(each, list(cls.model_fields))
                name = str(each["loc"][0]) if each["loc"] else None
                flaws.append(WorkflowProblem(message, suggestion=suggestion, node=node.name, field=name))
            raise InvalidWorkflow(list(dict.fromkeys(flaws))) from None
        operation._computed = frozenset(computed)
        return operation


@dataclass(frozen=True)
class NodeType:
    """`name` is trigger:… or action:…. Of several operations, the parameter `operation` chooses one."""

    name: str
    label: str
    description: str
    operations: Mapping[str, type[Operation]] | type[Operation]
    outputs: tuple[str, ...] = ("main",)
    # Stored workflows keep it, but the editor does not offer it.
    deprecated: bool = False

    @property
    def is_trigger(self) -> bool:
        return self.name.startswith("trigger:")

    @property
    def operations_by_name(self) -> Mapping[str, type[Operation]]:
        """A type's only operation has the name ""."""
        return self.operations if isinstance(self.operations, Mapping) else {"": self.operations}

    def operation_of(self, node: Node) -> tuple[type[Operation], Json]:
        """The operation, and the parameters that are given. A null is not given."""
        given = {name: value for name, value in node.parameters.items() if value is not None}
        if not isinstance(self.operations, Mapping):
            return self.operations, given
        chosen = str(given.pop("operation", ""))
        if chosen not in self.operations:
            message, suggestion = f"Choose one of {', '.join(self.operations)}.", closest_match(chosen, self.operations)
            raise InvalidWorkflow([WorkflowProblem(message, suggestion=suggestion, node=node.name, field="operation")])
        return self.operations[chosen], given

    def describe(self) -> Json:
        return {
            "type": self.name,
            "label": self.label,
            "description": self.description,
            "outputs": list(self.outputs),
            "deprecated": self.deprecated,
            "operations": [
                {"name": name or None, "schema": each.model_json_schema()}
                for name, each in self.operations_by_name.items()
            ],
        }
