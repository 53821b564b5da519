"""Errors that are the caller's to mend. Their messages are safe to show to the actor."""

from collections.abc import Sequence

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied

# The base class is defined beside `InvalidFilter`, in a package that may not import Django.
from postsfilter.language.problems import PostsFilterError as PostsFilterError
from postsfilter.language.problems import Problem


class NotFound(PostsFilterError, ObjectDoesNotExist):
    """The thing is missing, or hidden from the actor. The two are never told apart."""


class NotAllowed(PostsFilterError, PermissionDenied):
    """The actor may see the thing, but not do this to it."""


class InvalidInput(PostsFilterError, ValueError):
    pass


class InvalidParts(InvalidInput):
    """Several mistakes at once."""

    def __init__(self, errors: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = errors


class Conflict(PostsFilterError):
    """The thing has changed since the caller saw it, or is in the wrong state for this."""


class UnknownActor(PostsFilterError, LookupError):
    pass
