"""Field paths such as `thread__board`, resolved against a host's models."""

from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import FieldDoesNotExist
from django.db.models import Model, QuerySet

from postsfilter.db.internals import has_annotation
from postsfilter.extensions.host import FromModel


def resolve_path(model: type[Model], path: str) -> list[Any]:
    """Return the field of each step of a path, or raise FieldDoesNotExist."""
    steps: list[Any] = []
    for name in path.split("__"):
        owner = steps[-1].related_model if steps else model
        if owner is None:
            raise FieldDoesNotExist(f"{steps[-1].name} is not a relation")
        steps.append(owner._meta.pk if name == "pk" else owner._meta.get_field(name))
    return steps


def resolve_declared_path(declared: FromModel, path: str) -> list[Any]:
    """Like `resolve_path`, but a path may also name an annotation of the queryset, which has no steps."""
    return [] if has_annotation(declared.queryset, path) else resolve_path(declared.queryset.model, path)


def is_to_many(steps: list[Any]) -> bool:
    return any(step.many_to_many or step.one_to_many for step in steps)


def login_path(members: FromModel) -> str | None:
    """The path from a member's row to its login. Rows of the user model are their own logins."""
    is_user = members.queryset.model._meta.concrete_model is get_user_model()._meta.concrete_model
    path: str | None = members.fields.get("login", "pk" if is_user else None)
    return path


def on_primary(queryset: QuerySet[Any]) -> QuerySet[Any]:
    """Read from the database that is written to, since a replica may not have the commit yet."""
    # `db` gives the alias of `using()` if there is one. Otherwise a locking queryset asks the router where to write.
    return queryset.using(queryset.select_for_update().db)
