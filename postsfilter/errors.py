"""Errors that are the caller's to mend. Their messages are safe to show to the actor."""

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied


class PostsFilterError(Exception):
    pass


class NotFound(PostsFilterError, ObjectDoesNotExist):
    """The thing is missing, or hidden from the actor. The two are never told apart."""


class NotAllowed(PostsFilterError, PermissionDenied):
    """The actor may see the thing, but not do this to it."""


class InvalidInput(PostsFilterError, ValueError):
    pass


class UnknownActor(PostsFilterError, LookupError):
    pass
