"""Errors that the caller can fix. Their messages are safe to show to the actor."""

from collections.abc import Sequence

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied

# The base class is defined beside `InvalidFilter`, in a package that may not import Django.
from postsfilter.language.problems import PostsFilterError as PostsFilterError
from postsfilter.language.problems import Problem


class NotFound(PostsFilterError, ObjectDoesNotExist):
    """The object is missing, or hidden from the actor. The error never reveals which."""


class NotAllowed(PostsFilterError, PermissionDenied):
    """The actor may see the object, but may not perform this action."""


class InvalidInput(PostsFilterError, ValueError):
    """An argument or a submitted value is not acceptable."""


class ValidationErrors(InvalidInput):
    """Input with several mistakes, which `errors` lists."""

    def __init__(self, errors: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = errors


class Conflict(PostsFilterError):
    """The object has changed since the caller read it, or is in the wrong state for this action."""


class UnknownActor(PostsFilterError, LookupError):
    """No member or built-in actor has this username."""
