"""The registry of everything that can be added to PostsFilter, by built-ins and plugins alike."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, fields, replace
from inspect import iscoroutinefunction
from typing import Any, Protocol, TypeVar

from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured

from postsfilter import discovery, signals
from postsfilter.extensions.actions import Action
from postsfilter.extensions.events import Consumer, EventType
from postsfilter.extensions.fields import CORE_FIELDS
from postsfilter.extensions.filter import VALUE_TYPES, DescribeFunction, Filter, FilterFunction, SuggestFunction
from postsfilter.extensions.host import HostForum
from postsfilter.extensions.orders import Order
from postsfilter.extensions.sources import ReadFunction, Source, SourceType
from postsfilter.extensions.summary import Summary
from postsfilter.extensions.tasks import PeriodicTask
from postsfilter.extensions.templates import Template, TemplateWorkflow
from postsfilter.language import parse
from postsfilter.language.tree import DIRECTIVES, KEY_PATTERN, read_key
from postsfilter.models import Event, Post
from postsfilter.permissions.guardian import Guardian

SOURCES_WITH_TABLES = ("discourse", "discourse_api", "stackexchange", "demo")


class HasRows(Protocol):
    """Stands for `postsfilter.plugins.Tables`, which lives in a higher layer."""

    def rows(self, table: str) -> Iterator[Any]: ...


TablesT = TypeVar("TablesT", bound=HasRows)
FieldFunction = Callable[[Sequence[Post], Guardian], Mapping[int, Any]]


@dataclass(frozen=True)
class RecordType:
    shape: type
    load: Callable[[Iterator[Any], Summary], None]
    dump: Callable[[], Iterable[Any]]
    apply: Callable[[Iterator[Any], Summary], None] | None = None


@dataclass(frozen=True)
class TableReader:
    source: str
    columns: Mapping[str, Sequence[str]]
    read: Callable[[Any], Iterable[Any]]


@dataclass(eq=False, repr=False)
class Registry:
    """Holds the extensions. Each field is a collection that is changed in place, so references to it stay current."""

    # Each filter is here under its name and under each of its aliases.
    _filters: dict[str, Filter] = field(default_factory=dict)
    built_in_keys: set[str] = field(default_factory=set)
    # For each built-in key that a plugin has taken, the key that the built-in filter has meanwhile.
    yielded_keys: dict[str, str] = field(default_factory=dict)
    orders: dict[str, Order] = field(default_factory=dict)
    fields: dict[str, FieldFunction] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    solved_queries: list[str] = field(default_factory=list)
    source_types: dict[str, SourceType] = field(default_factory=dict)
    record_types: dict[str, RecordType] = field(default_factory=dict)
    core_record_names: set[str] = field(default_factory=set)
    table_readers: list[TableReader] = field(default_factory=list)
    # A system check refuses more than one.
    host_forums: list[HostForum] = field(default_factory=list)
    event_types: dict[str, EventType] = field(default_factory=dict)
    consumers: dict[str, Consumer] = field(default_factory=dict)
    periodic_tasks: dict[str, PeriodicTask] = field(default_factory=dict)
    # By target and name, such as "topic.close".
    actions: dict[str, Action] = field(default_factory=dict)
    node_types: dict[str, Any] = field(default_factory=dict)
    triggers: dict[str, Any] = field(default_factory=dict)
    templates: dict[str, Template] = field(default_factory=dict)
    # A message for each plugin that failed to load. A system check reports them.
    failures: list[str] = field(default_factory=list)
    _loaded_for_apps: list[AppConfig] = field(default_factory=list)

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
        suggest: SuggestFunction | None = None,
        describe: DescribeFunction | None = None,
        accepts_exact: bool = False,
        yields_to_plugins: bool = False,
    ) -> Callable[[FilterFunction], FilterFunction]:
        """Add a filter. Called without `apply`, this is a decorator.

        `yields_to_plugins` is for a built-in that is newer than the first release, so that a plugin may have its key
        already. The plugin then keeps the key, and the built-in gets `builtin_` before it.
        """
        if any(isinstance(argument, str) for argument in (aliases, choices, examples)):
            raise ImproperlyConfigured(f"The aliases, choices and examples of {name!r} must be lists.")
        if value_type not in ("", *VALUE_TYPES):
            raise ImproperlyConfigured(f"The value_type of {name!r} must be one of {', '.join(VALUE_TYPES)}.")
        choices = tuple(choices)

        def add(function: FilterFunction) -> FilterFunction:
            self._load_during_startup()
            filter_ = Filter(
                name=name,
                apply=function,
                aliases=tuple(aliases),
                enabled=enabled,
                label=label or name.replace("_", " ").capitalize(),
                description=description,
                value_type=value_type or ("choice" if choices else "text"),
                choices=choices,
                examples=tuple(examples),
                suggest=suggest,
                describe=describe,
                accepts_exact=accepts_exact,
                yields_to_plugins=yields_to_plugins,
            )
            for key in filter_.keys:
                if not (key.isascii() and KEY_PATTERN.fullmatch(key)) or read_key(key) != (key, False):
                    raise ImproperlyConfigured(
                        f"{key!r} cannot name a filter. Use lower-case letters, digits and _,"
                        " and do not start with a digit or exclude_."
                    )
                if not self._would_yield(key):
                    _refuse_duplicate("filter", key, self._filters, reserved=DIRECTIVES)
            for key in filter(self._would_yield, filter_.keys):
                _refuse_duplicate("filter", f"builtin_{key}", self._filters, reserved=filter_.keys)
                self.yielded_keys[key] = f"builtin_{key}"
                self._rename_built_in(key, self.yielded_keys[key])
            self._filters.update(dict.fromkeys(filter_.keys, filter_))
            return function

        if apply is not None:
            add(apply)
        return add

    def _would_yield(self, key: str) -> bool:
        return key in self._filters and self._filters[key].yields_to_plugins and key not in self.yielded_keys.values()

    def _rename_built_in(self, old: str, new: str) -> None:
        filter_ = self._filters.pop(old)
        name, *aliases = (new if key == old else key for key in filter_.keys)
        examples = tuple(re.sub(rf"\b{old}:", f"{new}:", example) for example in filter_.examples)
        filter_ = replace(filter_, name=name, aliases=tuple(aliases), examples=examples)
        self._filters.update(dict.fromkeys(filter_.keys, filter_))
        self.built_in_keys.discard(old)
        self.built_in_keys.add(new)

    def built_in_key(self, key: str) -> str:
        """The key by which code reaches a built-in filter, even if a plugin has taken its usual one."""
        return self.yielded_keys.get(key, key)

    def remove_filter(self, name: str) -> None:
        """Remove a filter and its aliases. A built-in filter cannot be removed."""
        self._load_during_startup()
        if name in self.built_in_keys:
            raise ImproperlyConfigured(f"The filter {name!r} is built in, and cannot be removed.")
        if name not in self._filters:
            raise ImproperlyConfigured(f"No filter {name!r} is registered.")
        for key in self._filters[name].keys:
            del self._filters[key]
            if key in self.yielded_keys:
                self._rename_built_in(self.yielded_keys.pop(key), key)

    def add_order(self, order: Order) -> None:
        """Add a value of `order:`."""
        order.validate()
        self._load_during_startup()
        # The first release had no ranked order, so a plugin may have its name already.
        if (taken := self.orders.get(order.name)) and taken.is_ranked and not order.name.startswith("builtin_"):
            self.add_order(replace(taken, name=f"builtin_{order.name}"))
            del self.orders[order.name]
        self._add("order", self.orders, order.name, order)

    def built_in_order(self, name: str) -> str:
        """The name by which code reaches a built-in order, even if a plugin has taken its usual one."""
        renamed = self.orders.get(f"builtin_{name}")
        return renamed.name if renamed and renamed.is_ranked else name

    def add_hint(self, typed: str, meant: str) -> None:
        """Suggest `meant` to someone who types one of Discourse's keys or terms. It is `key:` or a whole term."""
        self._load_during_startup()
        self.hints[typed.lower()] = meant

    def add_solved_query(self, query: str) -> None:
        """Tell summaries which topics have a solution: those whose first post matches this query, or another such."""
        self._load_during_startup()
        if problems := parse(query).problems:
            raise ImproperlyConfigured(f"{query!r} is not a query: {problems[0]}")
        self.solved_queries.append(query)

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
        apply: Callable[[Iterator[Any], Summary], None] | None = None,
    ) -> None:
        """Add a kind of archive record. `shape` is a dataclass, and `load` gets all such records of a full import.

        `apply` gets those of a partial import, and must leave every other row alone.
        """
        if apply and not hasattr(shape, "deleted"):
            raise ImproperlyConfigured(f"To take partial imports, the shape of {name!r} needs `deleted: bool = False`.")
        record_type = RecordType(shape, load, dump, apply)
        self._add("record type", self.record_types, name, record_type, self.core_record_names)

    def add_host_forum(self, forum: HostForum) -> None:
        """Declare the project's own models to be the forum, which `sync` then loads and signals keep current."""
        if not isinstance(forum, HostForum):
            raise ImproperlyConfigured(f"add_host_forum takes an instance of a HostForum subclass, not {forum!r}.")
        self._load_during_startup()
        self.host_forums.append(forum)
        signals.host_forum_added.send(Registry, forum=forum)

    def add_table_reader(
        self, source: str, columns: Mapping[str, Sequence[str]], read: Callable[[TablesT], Iterable[Any]]
    ) -> None:
        """Make records from a source's own tables. Only the named columns of the named tables are read."""
        self._load_during_startup()
        if source not in SOURCES_WITH_TABLES:
            raise ImproperlyConfigured(f"{source!r} is none of {', '.join(SOURCES_WITH_TABLES)}.")
        self.table_readers.append(TableReader(source, columns, read))

    def add_event_type(self, name: str, *, description: str = "", changes_posts: bool = True) -> None:
        """Add a type of event. `changes_posts` says whether it can change a serialized post, or who sees one."""
        if not re.fullmatch(r"[a-z0-9_]+\.[a-z0-9_]+", name):
            raise ImproperlyConfigured(f"{name!r} cannot name an event type. Use the form of 'topic.pinned'.")
        self._add("event type", self.event_types, name, EventType(name, description, changes_posts))

    def add_consumer(
        self,
        name: str,
        handle: Callable[[Event], object],
        *,
        types: Iterable[str] | None = None,
        on_gap: Callable[[], object] | None = None,
    ) -> None:
        """Call `handle` with each new event of these types, or of any, in order and at least once.

        `on_gap` is called if events were pruned before the consumer read them. Without it, the consumer then stops.
        """
        _check_task(name, handle)
        wanted = None if types is None else frozenset(types)
        if isinstance(types, str) or wanted == frozenset():
            raise ImproperlyConfigured(f"The types of {name!r} must be a list of at least one, or None for all.")
        self._add("task", self.consumers, name, Consumer(name, handle, wanted, on_gap), self.periodic_tasks)

    def add_periodic_task(
        self,
        name: str,
        run: Callable[[], object],
        *,
        seconds: float | Callable[[], float],
        when: Callable[[], bool] = lambda: True,
    ) -> None:
        """Call `run` in one process at a time, and again `seconds` after it ends. `seconds` may be a function.

        A task that is due waits until `when()` is true. That is asked twice a second, so it must be quick.
        """
        _check_task(name, run)
        if not callable(seconds) and not (isinstance(seconds, int | float) and 0 < seconds <= 10**9):
            raise ImproperlyConfigured(f"The seconds of {name!r} must be a number above 0 and up to 1,000,000,000.")
        task = PeriodicTask(name, run, seconds if callable(seconds) else lambda: seconds, when)
        self._add("task", self.periodic_tasks, name, task, self.consumers)

    def add_action(self, action: Action) -> None:
        """Add a change to a topic or post. It gets a route in the API, and an operation in the Topic or Post node."""
        action.validate()
        self._add("action", self.actions, f"{action.target}.{action.name}", action)

    def add_node_type(self, node_type: Any) -> None:
        """Add a `postsfilter_workflows.nodes.NodeType`."""
        self._add("node type", self.node_types, node_type.name, node_type)

    def add_trigger(self, node_type: Any) -> None:
        """Add a `postsfilter_workflows.nodes.NodeType` whose operation is a `TriggerOperation`."""
        if not node_type.name.startswith("trigger:") or not hasattr(node_type.operations, "poll"):
            raise ImproperlyConfigured(f"{node_type.name!r} must begin with trigger:, and have one TriggerOperation.")
        self._add("trigger", self.triggers, node_type.name, node_type)

    def add_template(
        self, key: str, name: str, description: str, workflow: TemplateWorkflow, *, yields_to_plugins: bool = False
    ) -> None:
        """Add a workflow to the gallery. `workflow` is its JSON as a dictionary, or a function that returns that.

        `yields_to_plugins` is for a built-in that is newer than the first release. A plugin's of that key replaces it.
        """
        if not re.fullmatch(r"[a-z0-9_-]+", key):
            raise ImproperlyConfigured(f"{key!r} cannot be a template's key. Use lower-case letters, digits, _ and -.")
        self._load_during_startup()
        if key in self.templates and self.templates[key].yields_to_plugins:
            del self.templates[key]
        if not (yields_to_plugins and key in self.templates):
            self._add("template", self.templates, key, Template(key, name, description, workflow, yields_to_plugins))

    def _add(self, kind: str, items: dict[str, Any], name: str, item: Any, reserved: Container[str] = ()) -> None:
        self._load_during_startup()
        _refuse_duplicate(kind, name, items, reserved)
        items[name] = item

    def find_filter(self, key: str, guardian: Guardian) -> Filter | None:
        """The filter with this name or alias. One that the actor may not use is treated as missing."""
        filter_ = self._filters.get(key)
        return filter_ if filter_ and (filter_.enabled is None or filter_.enabled(guardian)) else None

    def enabled_filters(self, guardian: Guardian) -> list[Filter]:
        return [item for key, item in self._filters.items() if key == item.name and self.find_filter(key, guardian)]

    def load(self) -> None:
        """Start afresh: register the built-ins, then each plugin whose app is installed."""
        # Django makes new app configs at each start, so the same ones mean that this start has loaded already.
        app_configs = list(apps.get_app_configs())
        if not apps.ready and self._loaded_for_apps == app_configs:
            return
        for collection in self._collections():
            collection.clear()
        self._loaded_for_apps.extend(app_configs)
        signals.register_built_ins.send(Registry, registry=self)
        self.built_in_keys.update(self._filters)
        for entry_point in discovery.entry_points():
            if not apps.is_installed(discovery.get_app_name(entry_point)):
                continue
            snapshot = list(map(copy, self._collections()))
            try:
                entry_point.load()(self)
            except Exception as error:
                self._restore(snapshot)
                reason = f"{type(error).__name__}: {error}"
                self.failures.append(f"The plugin {entry_point.name} ({entry_point.value}) failed: {reason}")

    def _load_during_startup(self) -> None:
        """Load now, for an app whose `ready()` runs before ours. A later `load` would drop what that app adds."""
        if apps.models_ready and not apps.ready:
            self.load()

    @contextmanager
    def temporarily(self) -> Iterator["Registry"]:
        """Undo, on leaving the block, whatever was added or removed inside it."""
        snapshot = list(map(copy, self._collections()))
        try:
            yield self
        finally:
            self._restore(snapshot)

    def _collections(self) -> list[Any]:
        return [getattr(self, collection.name) for collection in fields(self)]

    def _restore(self, snapshot: list[Any]) -> None:
        for collection, contents in zip(self._collections(), snapshot, strict=True):
            collection.clear()
            add_all = collection.extend if isinstance(collection, list) else collection.update
            add_all(contents)


def _check_task(name: str, function: object) -> None:
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,99}", name):
        raise ImproperlyConfigured(
            f"{name!r} cannot name a task. Use up to 100 lower-case letters, digits, _, . and -."
        )
    # A coroutine that nobody awaits would seem to have succeeded.
    if not callable(function) or iscoroutinefunction(function):
        raise ImproperlyConfigured(f"The task {name!r} needs a function that is not async.")


def _refuse_duplicate(kind: str, name: str, taken: Container[str], reserved: Container[str]) -> None:
    if name in taken or name in reserved:
        raise ImproperlyConfigured(f"The {kind} {name!r} is already registered. Choose another name.")


registry = Registry()
