"""Finds the mistakes in a host's declaration, without a query."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import FieldDoesNotExist
from django.db.models import IntegerField, Model

from postsfilter.db.internals import is_sliced_or_values
from postsfilter.extensions.host import Computed, FromModel, HostForum
from postsfilter.extensions.registry import registry
from postsfilter.host.kinds import KINDS, POSTS, Kind
from postsfilter.host.paths import is_to_many, resolve_declared_path, resolve_path
from postsfilter.language.names import closest_match
from postsfilter.sources.errors import SourceError

# The database must be able to read these by itself, to number a topic's posts without loading them.
_POST_PATHS = ("topic", "created_at", "number", "reply_to")


def get_host_forum() -> HostForum:
    """Return the one valid declaration, or raise SourceError."""
    if not registry.host_forums:
        raise SourceError(
            "There is nothing to sync, because no models are declared as the forum. Declare them with"
            " registry.add_host_forum, as the page “Over your own models” shows, or load a file with import_forum."
        )
    if mistakes := find_mistakes():
        raise SourceError("\n".join(mistakes))
    return registry.host_forums[0]


def find_mistakes() -> list[str]:
    forums = registry.host_forums
    if len(forums) > 1:
        names = " and ".join(f"{type(forum).__module__}.{type(forum).__name__}" for forum in forums)
        return [f"A database mirrors one forum, but {names} are each declared as it. Register only one."]
    return [mistake for forum in forums for mistake in find_mistakes_in(forum)]


def find_mistakes_in(forum: HostForum) -> list[str]:
    return [
        f"{type(forum).__name__}.{kind.attribute} {mistake}"
        for kind in KINDS
        for mistake in _check_kind(kind, kind.declared_in(forum))
    ]


def _check_kind(kind: Kind, declared: object) -> Iterator[str]:
    if isinstance(declared, FromModel):
        yield from _check_rows(declared)
        yield from _check_fields(kind, declared)
        yield from _check_watch(kind, declared)
    elif isinstance(declared, Computed) and kind.is_small:
        yield from _check_watch(kind, declared)
    elif not kind.is_small:
        yield "must be a FromModel."
    elif declared is not None:
        yield "must be a FromModel, a Computed or None."


def _check_rows(declared: FromModel) -> Iterator[str]:
    model = declared.queryset.model
    key: Any = model._meta.pk
    while key.is_relation:
        key = key.target_field
    if not isinstance(key, IntegerField):
        yield f"needs integer primary keys, but that of {model._meta.label} is a {type(key).__name__}."
    if is_sliced_or_values(declared.queryset):
        yield "needs a queryset of model instances that can be filtered, without a slice or values()."


def _check_fields(kind: Kind, declared: FromModel) -> Iterator[str]:
    for name in kind.required:
        if name not in declared.fields:
            yield f"lacks the field {name!r}."
    for name, source in declared.fields.items():
        if name not in kind.field_names:
            near = closest_match(name, kind.field_names)
            advice = f"Did you mean {near!r}?" if near else f"The fields are {', '.join(kind.field_names)}."
            yield f"has the unknown field {name!r}. {advice}"
        elif isinstance(source, str):
            yield from _check_path(kind, declared, name, source)
        elif name == "login" or (kind is POSTS and name in _POST_PATHS):
            yield f"must give {name!r} as a field path."


def _check_path(kind: Kind, declared: FromModel, name: str, path: str) -> Iterator[str]:
    try:
        steps = resolve_declared_path(declared, path)
    except FieldDoesNotExist as error:
        yield f"reads {name!r} from {path!r}, but {error}. For a property or a fixed text, give a function."
        return
    if is_to_many(steps) and name not in kind.lists:
        yield f"reads {name!r} from {path!r}, which has many values."
    if name == "login" and not (
        steps and all(step.one_to_one for step in steps) and steps[-1].related_model is get_user_model()
    ):
        yield f"reads 'login' from {path!r}, which is not a one-to-one relation to the user model."


def _check_watch(kind: Kind, declared: FromModel | Computed) -> Iterator[str]:
    for entry, columns in declared.watch.items():
        try:
            model: Any = entry
            if isinstance(entry, str) and isinstance(declared, FromModel):
                model = resolve_path(declared.queryset.model, entry)[-1].related_model
            elif not kind.is_small:
                yield f"watches {entry!r}, but takes only relation paths, such as 'author__profile'."
                continue
            if not (isinstance(model, type) and issubclass(model, Model)):
                yield f"watches {entry!r}, which is neither a model nor a relation."
            elif not all(getattr(model._meta.get_field(name), "column", None) for name in columns or ()):
                yield f"watches fields of {entry!r} that are not its columns."
        except FieldDoesNotExist as error:
            yield f"watches {entry!r}, but {error}."
