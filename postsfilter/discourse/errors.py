"""What can go wrong in talking to the forum. No message holds the key."""

from typing import Any

from postsfilter.errors import PostsFilterError

_MAX_REASON_CHARACTERS = 500


class DiscourseError(PostsFilterError):
    pass


class Unavailable(DiscourseError):
    """The forum did not answer, or its answer cannot be trusted. A later try may succeed.

    A write that ends in this error may or may not have been made.
    """


class TooLarge(Unavailable):
    """The answer is past the limit on size."""


class WeakKey(DiscourseError):
    """The key cannot read the whole forum, so the absence of something from an answer means nothing."""


class HoldsPrivatePosts(DiscourseError):
    """There is no key, but the database may hold posts that visitors cannot see."""


class Refused(DiscourseError):
    """The forum, or a proxy in front of it, answered with a status in the 400s. `body` is its JSON, if it has any."""

    def __init__(self, request: str, status: int, body: Any) -> None:
        self.status, self.body = status, body
        fields = body if isinstance(body, dict) else {}
        reasons = fields.get("errors") or fields.get("error") or []
        self.reason = " ".join(map(str, reasons if isinstance(reasons, list) else [reasons]))[:_MAX_REASON_CHARACTERS]
        super().__init__(f"Discourse answered {status} to {request}. {self.reason}".strip())

    @property
    def is_absence(self) -> bool:
        """Whether Discourse itself says that the object is gone or forbidden. A proxy's error page is not JSON."""
        return self.status in (403, 404, 410) and isinstance(self.body, dict)
