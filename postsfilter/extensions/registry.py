"""Everything that can be added to PostsFilter, by built-ins and plugins alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured

from postsfilter import discovery
from postsfilter.extensions.fields import CORE_FIELDS
from postsfilter.extensions.filter import VALUE_TYPES, Describe, Filter, FilterFunction, Suggest
from postsfilter.extensions.summary import Summary
from postsfilter.language.tree import DIRECTIVES, KEY_PATTERN, read_key
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian

FieldFunction = Callable[[Sequence[Post], Guardian], Mapping[int, Any]]

CORE_RECORD_TYPES = ("forum", "member", "group", "category", "tag", "topic", "post", "end")
SOURCES_WITH_TABLES = ("discourse", "stackexchange", "demo")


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
    def __init__(self) -> None:
        self._filters: dict[str, Filter] = {}
        self.built_in_keys: set[str] = set()
        self.fields: dict[str, FieldFunction] = {}
        self.hints: dict[str, str] = {}
        self.record_types: dict[str, RecordType] = {}
        self.table_readers: list[TableReader] = []
        self.node_types: dict[str, Any] = {}
        # Reported by a system check.
        self.failures: list[str] = []
        # Each start of Django's apps makes new configs, so these tell whether `load` has run in this one.
        self._loaded_for: list[AppConfig] = []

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
        if any(isinstance(given, str) for given in (aliases, choices, examples)):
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
                _refuse_duplicate("filter", key, [*self._filters, *DIRECTIVES])
            self._filters |= dict.fromkeys(added.keys, added)
            return function

        if apply is not None:
            add(apply)
        return add

    def add_hint(self, typed: str, meant: str) -> None:
        """Answer a key or term of Discourse's with a hint: `meant` is a key with its colon, or a whole term."""
        self._load_during_startup()
        self.hints[typed.lower()] = meant

    def add_field(self, name: str, values: FieldFunction) -> None:
        """Add a field to every serialized post. `values` gets a page of posts, and gives values by post id."""
        self._load_during_startup()
        _refuse_duplicate("serialized field", name, [*self.fields, *CORE_FIELDS])
        self.fields[name] = values

    def add_record_type(
        self,
        name: str,
        shape: type,
        *,
        load: Callable[[Iterator[Any], Summary], None],
        dump: Callable[[], Iterable[Any]],
    ) -> None:
        """Add an archive record. `shape` is a dataclass; `load` gets all that a source holds of it."""
        self._load_during_startup()
        _refuse_duplicate("record type", name, [*self.record_types, *CORE_RECORD_TYPES])
        self.record_types[name] = RecordType(name, shape, load, dump)

    def add_table_reader(
        self, source: str, columns: Mapping[str, Sequence[str]], read: Callable[[Any], Iterable[Any]]
    ) -> None:
        """Make records from a source's own tables. Only the named columns of the named tables are read."""
        if source not in SOURCES_WITH_TABLES:
            raise ImproperlyConfigured(f"{source!r} is none of {', '.join(SOURCES_WITH_TABLES)}.")
        self._load_during_startup()
        self.table_readers.append(TableReader(source, columns, read))

    def add_node_type(self, node_type: Any) -> None:
        """Add a `postsfilter_workflows.nodes.NodeType`."""
        self._load_during_startup()
        _refuse_duplicate("node type", node_type.name, self.node_types)
        self.node_types[node_type.name] = node_type

    def find_filter(self, key: str, guardian: Guardian) -> Filter | None:
        found = self._filters.get(key)
        return found if found and found.is_enabled(guardian) else None

    def enabled_filters(self, guardian: Guardian) -> list[Filter]:
        return [each for key, each in self._filters.items() if key == each.name and each.is_enabled(guardian)]

    def load(self) -> None:
        """Register the built-ins, then each plugin whose app is installed. While Django starts, only once."""
        installed = list(apps.get_app_configs())
        if not apps.ready and self._loaded_for == installed:
            return
        self.__dict__ = Registry().__dict__
        self._loaded_for = installed
        apps.get_app_config("postsfilter").register_built_ins(self)  # type: ignore[attr-defined]
        self.built_in_keys = set(self._filters)
        for entry_point in discovery.entry_points():
            if discovery.app_of(entry_point) not in {config.name for config in installed}:
                continue
            before = self._contents()
            try:
                entry_point.load()(self)
            except Exception as error:
                self.__dict__ = before
                self.failures.append(
                    f"The plugin {entry_point.name} ({entry_point.value}) failed: {type(error).__name__}: {error}"
                )

    def _load_during_startup(self) -> None:
        """An app that is listed before postsfilter is ready first, and a later `load` would drop what it adds."""
        if apps.models_ready and not apps.ready:
            self.load()

    @contextmanager
    def temporarily(self) -> Iterator["Registry"]:
        """Undo, on leaving, whatever was registered inside."""
        before = self._contents()
        try:
            yield self
        finally:
            self.__dict__ = before

    def _contents(self) -> dict[str, Any]:
        return {name: collection.copy() for name, collection in self.__dict__.items()}


def _refuse_duplicate(kind: str, name: str, taken: Iterable[str]) -> None:
    if name in taken:
        raise ImproperlyConfigured(f"The {kind} {name!r} is already registered. Choose another name.")


registry = Registry()
