"""The classes that every node is built from.

To add a node, subclass `Operation`, declare its parameters as fields with `parameter()`, and write `run`. Then wrap
it in a `NodeType`, which a plugin passes to `registry.add_node_type` and a built-in module lists in `NODE_TYPES`
(add a new module to `registry.BUILT_IN_TYPES`). The editor draws its form from the fields.
`flow.If` is a short example, and docs/plugins.md has another.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from postsfilter.errors import PostsFilterError
from postsfilter.language import MAX_INTEGER, MAX_VALUES, Query, closest_match
from postsfilter_workflows.definitions.definition import Node
from postsfilter_workflows.definitions.literal_secrets import Redaction
from postsfilter_workflows.definitions.pydantic_messages import explain_error
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem, WorkflowWarning
from postsfilter_workflows.runtime.audience import Source
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.watch import Watch

Json = dict[str, Any]

# Parameters with these widgets are used as typed: `{{ … }}` in them is not evaluated before the node runs.
VERBATIM_WIDGETS = ("code", "template", "instructions", "fixed", "field", "secret")


def _to_flat_list(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [] if value == "" else [value]
    return [inner for entry in value for inner in (entry if isinstance(entry, list | tuple) else [entry])]


# The type of a parameter that takes a list of texts, or a single one.
Names = Annotated[list[str], BeforeValidator(_to_flat_list), Field(max_length=MAX_VALUES)]
Id = Annotated[int, Field(ge=0, le=MAX_INTEGER)]


def parameter(
    default: Any, description: str, *, widget: str = "", group: str = "", options: Iterable[str] = (), **limits: Any
) -> Any:
    """Declare a parameter. A default of `...` makes it required, and `limits` go to pydantic's `Field`.

    The editor draws it with `widget`, under the heading `group`, and offers `options` without enforcing them.
    """
    hints: Json = {"widget": widget, "group": group, "options": list(options)}
    hints = {name: hint for name, hint in hints.items() if hint}
    return Field(default, description=description, json_schema_extra=hints, **limits)


@dataclass
class Review:
    """Collects the problems that `Operation.review` finds. Errors stop publishing, and notes do not."""

    node: Node
    timezone: tzinfo
    errors: list[WorkflowProblem] = field(default_factory=list)
    notes: list[WorkflowProblem] = field(default_factory=list)

    def error(self, parameter: str | None, message: str, suggestion: str | None = None) -> None:
        self.errors.append(WorkflowProblem(message, suggestion=suggestion, node=self.node.name, field=parameter))

    def note(self, parameter: str | None, message: str) -> None:
        self.notes.append(WorkflowProblem(message, node=self.node.name, field=parameter))

    def warn(self, parameter: str | None, message: str) -> None:
        """Add a note that runs are going to fail. It is not an error, because its cause may go away."""
        self.notes.append(WorkflowWarning(message, node=self.node.name, field=parameter))

    @contextmanager
    def catching(self, parameter: str | None) -> Iterator[None]:
        """Record an error that the `with` block raises as an error in this parameter."""
        try:
            yield
        except PostsFilterError as error:
            self.error(parameter, str(error))


class Operation(BaseModel):
    """One thing that a node can do. A subclass's fields are its parameters, and its docstring shows in the editor."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    # "item": `run` is called for each input item. "input": `run` is called once, even if there is no item.
    # "distinct": `run_together` is called once, with an operation for each distinct set of parameter values.
    # "all": `run_together` is called once, with an operation for each input item.
    runs_for_each: ClassVar[str] = "item"
    # True if `review` reads the forum or the settings. These can change, so it is skipped when a run starts.
    review_reads_forum: ClassVar[bool] = False
    # True if its expressions may call `secret("NAME")`.
    takes_secrets: ClassVar[bool] = False
    # True if it writes or sends. A run with such a node waits while the mirror of a live forum is not current.
    publishes: ClassVar[bool] = False
    # What a node that is added in the editor starts with. Stored workflows and templates keep the defaults.
    new_node_parameters: ClassVar[Json] = {}

    # The names of the parameters whose values came from expressions.
    _computed: frozenset[str] = frozenset()

    def run(self, context: Context) -> Iterable[Json | tuple[str, Json]]:
        """Do the work. Yield each new item's json or, if the node has several outputs, (output, json)."""
        raise NotImplementedError

    @classmethod
    def run_together(cls, operations: list[Self], context: Context) -> Iterable[Json]:
        raise NotImplementedError

    @classmethod
    def invocation_mode(cls, parameters: Json) -> str:
        """`runs_for_each`, for an operation in which a parameter decides it."""
        return cls.runs_for_each

    def review(self, review: Review) -> None:
        """Report mistakes in the parameters, before publishing. A parameter that holds an expression is None here."""

    def predict_audience(self, sources: set[Source]) -> None:
        """Raise `NodeError` if these sources are sure to fail the audience check. Parameters are as in `review`."""

    def predict_query(self) -> Query | None:
        """The query for the posts that the node would read, if it reads some that its `queries()` do not describe."""
        return None

    @classmethod
    def initial_parameters(cls) -> Json:
        """What the editor and the gallery give a new node on this site. Unlike a default, it is stored in the node."""
        return {}

    @classmethod
    def editor_hints(cls, name: str) -> Json:
        hints = cls.model_fields[name].json_schema_extra if name in cls.model_fields else None
        return hints if isinstance(hints, dict) else {}

    @classmethod
    def get_widget(cls, name: str) -> str:
        return str(cls.editor_hints(name).get("widget", ""))

    @classmethod
    def redactions(cls, node: Node, for_storage: bool = False) -> dict[str, Redaction]:
        """Scan each parameter for a secret that was typed in where `secret("NAME")` belongs."""
        parameters = node.parameters if cls.takes_secrets else {}
        return {name: Redaction(name, value, cls.get_widget(name), for_storage) for name, value in parameters.items()}

    @classmethod
    def read(cls, node: Node, values: Mapping[str, Any], computed: Iterable[str] = ()) -> "Operation":
        """Validate parameter values. `computed` names those that came from expressions."""
        try:
            operation = cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for detail in error.errors():
                message, suggestion = explain_error(detail, list(cls.model_fields))
                name = str(detail["loc"][0]) if detail["loc"] else None
                problems.append(WorkflowProblem(message, suggestion=suggestion, node=node.name, field=name))
            raise InvalidWorkflow(list(dict.fromkeys(problems))) from None
        operation._computed = frozenset(computed)
        return operation


class TriggerOperation(Operation):
    """A trigger. `poll` decides when runs start, and `run` gives the first items of each from `context.run.payload`.

    That is None in a test or a manual run, for which `run` should give an example.
    """

    runs_for_each = "input"
    # What a run's history calls its cause. It is one of `Run.Cause`.
    cause: ClassVar[str] = "event"
    # True if `poll` is to be called with the change log's new events.
    follows_log: ClassVar[bool] = False

    def start(self, watch: Watch) -> None:
        """Called when the trigger is published or changed, and when its workflow is resumed."""

    def poll(self, watch: Watch) -> None:
        """Called for new events and at `watch.wake_at`. Call `watch.fire` for each run, and write nothing yourself."""


@dataclass(frozen=True)
class NodeType:
    """A kind of node, named trigger:… or action:…. If it has several operations, the parameter `operation` picks."""

    name: str
    label: str
    description: str
    operations: Mapping[str, type[Operation]] | type[Operation]
    outputs: tuple[str, ...] = ("main",)
    # A deprecated type still runs, but the editor does not offer it.
    deprecated: bool = False

    @property
    def is_trigger(self) -> bool:
        return self.name.startswith("trigger:")

    @property
    def operations_by_name(self) -> Mapping[str, type[Operation]]:
        """If the type has a single operation, its name is the empty string."""
        return self.operations if isinstance(self.operations, Mapping) else {"": self.operations}

    def get_operation(self, node: Node) -> tuple[type[Operation], Json]:
        """Return the node's operation class and its parameters, without those that are null."""
        parameters = {key: value for key, value in node.parameters.items() if value is not None}
        if not isinstance(self.operations, Mapping):
            return self.operations, parameters
        name = str(parameters.pop("operation", ""))
        if name not in self.operations:
            message, suggestion = f"Choose one of {', '.join(self.operations)}.", closest_match(name, self.operations)
            raise InvalidWorkflow([WorkflowProblem(message, suggestion=suggestion, node=node.name, field="operation")])
        return self.operations[name], parameters

    def describe(self) -> Json:
        return {
            "type": self.name,
            "label": self.label,
            "description": self.description,
            "outputs": list(self.outputs),
            "deprecated": self.deprecated,
            "operations": [
                {"name": name or None, "schema": operation.model_json_schema()}
                for name, operation in self.operations_by_name.items()
            ],
        }
