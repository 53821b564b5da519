"""Works out from a declaration which models each kind of record depends on."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Model

from postsfilter.extensions.host import FromModel, HostForum
from postsfilter.host.kinds import KINDS, Kind
from postsfilter.host.paths import resolve_declared_path


class Dependency(NamedTuple):
    kind: Kind
    # The path from the kind's rows to the model. It is empty for the rows themselves.
    path: str = ""
    # The columns whose change matters. None is all.
    columns: tuple[str, ...] | None = None
    # For a model that points at the end of `path`, the attribute that holds that key.
    key: str = "pk"
    # Whether only a deletion matters, as for the target of a foreign key whose id alone is read.
    only_deletions: bool = False
    # For a many-to-many table: the path and the model of its other side.
    far_side: tuple[str, type[Model]] | None = None


def find_dependencies(forum: HostForum) -> dict[type[Model], set[Dependency]]:
    """Return the dependencies by concrete model. The declaration must be valid."""
    found = defaultdict(set)
    for kind in KINDS:
        for model, dependency in _of_kind(kind, kind.declared_in(forum)):
            found[model._meta.concrete_model].add(dependency)
            # A parent's row can be saved without its child's.
            for parent in model._meta.concrete_model._meta.get_parent_list():
                found[parent].add(dependency._replace(columns=None))
    return dict(found)


def _of_kind(kind: Kind, declared: Any) -> Iterator[tuple[Any, Dependency]]:
    watch = declared.watch if declared else {}
    for target, columns in watch.items():
        if isinstance(target, str):
            yield from _along(kind, resolve_declared_path(declared, target), columns, reads_target=True)
        else:
            yield target, Dependency(kind, columns=columns)
    if not isinstance(declared, FromModel):
        return
    model = declared.queryset.model
    if model not in watch:
        yield model, Dependency(kind)
    for name, source in declared.fields.items():
        if isinstance(source, str):
            yield from _along(kind, resolve_declared_path(declared, source), None, reads_target=name == "login")
    # A function for `readers` nearly always reads one of these.
    for field in model._meta.many_to_many if kind.is_small else ():
        yield from _along(kind, [field], None, reads_target=False)


def _along(
    kind: Kind, steps: list[Any], columns: tuple[str, ...] | None, reads_target: bool
) -> Iterator[tuple[Any, Dependency]]:
    near = ""
    for step in steps:
        if step.related_model is None:
            return
        path = f"{near}__{step.name}" if near else step.name
        is_last = step is steps[-1]
        wanted = columns if is_last else None
        if step.many_to_many:
            field = step if step.concrete else step.field
            near_name = field.m2m_field_name() if step.concrete else field.m2m_reverse_field_name()
            through = field.remote_field.through
            key = through._meta.get_field(near_name).attname
            yield through, Dependency(kind, near, key=key, far_side=(path, step.related_model))
        if step.concrete or step.many_to_many or not hasattr(step, "field"):
            yield step.related_model, Dependency(kind, path, wanted, only_deletions=is_last and not reads_target)
        else:
            yield step.related_model, Dependency(kind, near, wanted, key=step.field.attname)
        near = path
