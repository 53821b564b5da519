"""The registry of everything that can be added to PostsFilter, by built-ins and plugins alike."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured

from postsfilter import discovery, signals
from postsfilter.extensions.fields import CORE_FIELDS
from postsfilter.extensions.filter import VALUE_TYPES, Describe, Filter, FilterFunction, Suggest
from postsfilter.extensions.orders import Order
from postsfilter.extensions.sources import ReadFunction, Source, SourceType
from postsfilter.extensions.summary import Summary
from postsfilter.extensions.templates import Template, TemplateWorkflow
from postsfilter.language.tree import DIRECTIVES, KEY_PATTERN, read_key
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian

SOURCES_WITH_TABLES = ("discourse", "stackexchange", "demo")


class HasRows(Protocol):
    """Stands for `postsfilter.plugins.Tables`, which lives in a higher layer."""

    def rows(self, table: str) -> Iterator[Any]: ...


TablesT = TypeVar("TablesT", bound=HasRows)
FieldFunction = Callable[[Sequence[Post], Guardian], Mapping[int, Any]]


@dataclass(frozen=True)
class RecordType:
    name: str
    shape: type
    load: Callable[[Iterator[Any], Summary], None]
    dump: Callable[[], Iterable[Any]]


@dataclass(frozen=True)
class TableReader:
    source: str
    columns: Mapping[str, Sequence[str]]
    read: Callable[[Any], Iterable[Any]]


class Registry:
    """Its collections are only ever changed in place, so a reference to one stays current."""

    def __init__(self) -> None:
        self._collections: list[Any] = []
        # By name, and again by each alias.
        self._filters: dict[str, Filter] = self._track({})
        self.built_in_keys: set[str] = self._track(set())
        self.orders: dict[str, Order] = self._track({})
        self.fields: dict[str, FieldFunction] = self._track({})
        self.hints: dict[str, str] = self._track({})
        self.source_types: dict[str, SourceType] = self._track({})
        self.record_types: dict[str, RecordType] = self._track({})
        self.core_record_names: set[str] = self._track(set())
        self.table_readers: list[TableReader] = self._track([])
        self.node_types: dict[str, Any] = self._track({})
        self.templates: dict[str, Template] = self._track({})
        # A message for each plugin that failed to load. A system check reports them.
        self.failures: list[str] = self._track([])
        self._loaded_for_apps: list[AppConfig] = []

    def _track(self, collection: Any) -> Any:
        """Include a collection in what `load` empties and `temporarily` restores."""
        self._collections.append(collection)
        return collection

    def add_filter(
        self,
        name: str,
        apply: FilterFunction | None = None,
        *,
        aliases: Iterable[str] = (),
        enabled: Callable[[Guardian], bool] | None = None,
        label: str = "",
        description: str = "",
        value_type: str = "",
        choices: Iterable[str] = (),
        examples: Iterable[str] = (),
        suggest: Suggest | None = None,
        describe: Describe | None = None,
        accepts_exact: bool = False,
    ) -> Callable[[FilterFunction], FilterFunction]:
        """Add a filter. Without `apply`, this decorates the function."""
        if any(isinstance(argument, str) for argument in (aliases, choices, examples)):
            raise ImproperlyConfigured(f"The aliases, choices and examples of {name!r} must be lists.")
        if value_type not in ("", *VALUE_TYPES):
            raise ImproperlyConfigured(f"The value_type of {name!r} must be one of {', '.join(VALUE_TYPES)}.")

        def add(function: FilterFunction) -> FilterFunction:
            self._load_during_startup()
            listed_choices = tuple(choices)
            added = Filter(
                name=name,
                apply=function,
                aliases=tuple(aliases),
                enabled=enabled,
                label=label or name.replace("_", " ").capitalize(),
                description=description,
                value_type=value_type or ("choice" if listed_choices else "text"),
                choices=listed_choices,
                examples=tuple(examples),
                suggest=suggest,
                describe=describe,
                accepts_exact=accepts_exact,
            )
            for key in added.keys:
                if not (key.isascii() and KEY_PATTERN.fullmatch(key)) or read_key(key) != (key, False):
                    raise ImproperlyConfigured(
                        f"{key!r} cannot name a filter. Use lower-case letters, digits and _,"
                        " and do not start with a digit or exclude_."
                    )
                _refuse_duplicate("filter", key, self._filters, reserved=DIRECTIVES)
            self._filters.update(dict.fromkeys(added.keys, added))
            return function

        if apply is not None:
            add(apply)
        return add

    def remove_filter(self, name: str) -> None:
        """Remove a filter that is not built in, with its aliases."""
        self._load_during_startup()
        if name in self.built_in_keys:
            raise ImproperlyConfigured(f"The filter {name!r} is built in, and cannot be removed.")
        if name not in self._filters:
            raise ImproperlyConfigured(f"No filter {name!r} is registered.")
        for key in self._filters[name].keys:
            del self._filters[key]

    def add_order(self, order: Order) -> None:
        """Add a value of `order:`."""
        order.validate()
        self._add("order", self.orders, order.name, order)

    def add_hint(self, typed: str, meant: str) -> None:
        """Suggest `meant` to someone who types one of Discourse's keys or terms. It is `key:` or a whole term."""
        self._load_during_startup()
        self.hints[typed.lower()] = meant

    def add_field(self, name: str, values: FieldFunction) -> None:
        """Add a field to every serialized post. `values` takes a page of posts and returns values by post id."""
        self._add("serialized field", self.fields, name, values, reserved=CORE_FIELDS)

    def add_source(
        self,
        name: str,
        *,
        can_read: Callable[[Source], bool],
        read: ReadFunction | str,
        description: str = "",
        fallback: bool = False,
    ) -> None:
        """Teach `import_forum` a new kind of file, folder or URL. `read` is a function, or its dotted path."""
        self._add("source", self.source_types, name, SourceType(name, can_read, read, description, fallback))

    def add_record_type(
        self,
        name: str,
        shape: type,
        *,
        load: Callable[[Iterator[Any], Summary], None],
        dump: Callable[[], Iterable[Any]],
    ) -> None:
        """Add a kind of archive record. `shape` is a dataclass, and `load` gets all such records of an import."""
        record_type = RecordType(name, shape, load, dump)
        self._add("record type", self.record_types, name, record_type, reserved=self.core_record_names)

    def add_table_reader(
        self, source: str, columns: Mapping[str, Sequence[str]], read: Callable[[TablesT], Iterable[Any]]
    ) -> None:
        """Make records from a source's own tables. Only the named columns of the named tables are read."""
        self._load_during_startup()
        if source not in SOURCES_WITH_TABLES:
            raise ImproperlyConfigured(f"{source!r} is none of {', '.join(SOURCES_WITH_TABLES)}.")
        self.table_readers.append(TableReader(source, columns, read))

    def add_node_type(self, node_type: Any) -> None:
        """Add a `postsfilter_workflows.nodes.NodeType`."""
        self._add("node type", self.node_types, node_type.name, node_type)

    def add_template(self, key: str, name: str, description: str, workflow: TemplateWorkflow) -> None:
        """Add a workflow to the gallery. `workflow` is its JSON as a dictionary, or a function that returns that."""
        if not re.fullmatch(r"[a-z0-9_-]+", key):
            raise ImproperlyConfigured(f"{key!r} cannot be a template's key. Use lower-case letters, digits, _ and -.")
        self._add("template", self.templates, key, Template(key, name, description, workflow))

    def _add(self, kind: str, items: dict[str, Any], name: str, item: Any, reserved: Container[str] = ()) -> None:
        self._load_during_startup()
        _refuse_duplicate(kind, name, items, reserved)
        items[name] = item

    def find_filter(self, key: str, guardian: Guardian) -> Filter | None:
        """The filter with this name or alias. One that the actor may not use is treated as missing."""
        filter_ = self._filters.get(key)
        return filter_ if filter_ and filter_.is_enabled(guardian) else None

    def enabled_filters(self, guardian: Guardian) -> list[Filter]:
        filters = (filter_ for key, filter_ in self._filters.items() if key == filter_.name)
        return [filter_ for filter_ in filters if filter_.is_enabled(guardian)]

    def load(self) -> None:
        """Start afresh: register the built-ins, then each plugin whose app is installed."""
        # Django makes new app configs at each start, so the same ones mean that this start has loaded already.
        app_configs = list(apps.get_app_configs())
        if not apps.ready and self._loaded_for_apps == app_configs:
            return
        self._loaded_for_apps = app_configs
        for collection in self._collections:
            collection.clear()
        signals.register_built_ins.send(Registry, registry=self)
        self.built_in_keys.update(self._filters)
        for entry_point in discovery.entry_points():
            if not apps.is_installed(discovery.app_of(entry_point)):
                continue
            snapshot = self._snapshot()
            try:
                entry_point.load()(self)
            except Exception as error:
                self._restore(snapshot)
                self.failures.append(
                    f"The plugin {entry_point.name} ({entry_point.value}) failed: {type(error).__name__}: {error}"
                )

    def _load_during_startup(self) -> None:
        """Load now, for an app whose `ready()` runs before ours. A later `load` would drop what that app adds."""
        if apps.models_ready and not apps.ready:
            self.load()

    @contextmanager
    def temporarily(self) -> Iterator["Registry"]:
        """Undo, on leaving the block, whatever was added or removed inside it."""
        snapshot = self._snapshot()
        try:
            yield self
        finally:
            self._restore(snapshot)

    def _snapshot(self) -> list[Any]:
        return [collection.copy() for collection in self._collections]

    def _restore(self, snapshot: list[Any]) -> None:
        for collection, contents in zip(self._collections, snapshot, strict=True):
            collection.clear()
            if isinstance(collection, list):
                collection.extend(contents)
            else:
                collection.update(contents)


def _refuse_duplicate(kind: str, name: str, taken: Container[str], reserved: Container[str]) -> None:
    if name in taken or name in reserved:
        raise ImproperlyConfigured(f"The {kind} {name!r} is already registered. Choose another name.")


registry = Registry()
