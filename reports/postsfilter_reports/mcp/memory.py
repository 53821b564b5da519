"""Remembers what an assistant has read in private, so that it cannot then write where more people can read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from postsfilter.errors import NotAllowed
from postsfilter.models import ApiToken
from postsfilter_reports.models import TokenRead
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.audience import Source

_TOKEN_HOURS = 24


class Memory(ABC):
    # How the user gets an assistant that has read nothing, and how the operator turns the check off.
    reset_hint: str

    @abstractmethod
    def store(self, sources: set[Source]) -> None: ...

    @abstractmethod
    def recall(self) -> set[Source]: ...

    def remember(self, sources: Iterable[Source]) -> None:
        # Public reads restrict nothing, so they need not cost a write to the database.
        if audience.get_restrictions(source_set := set(sources)):
            self.store(source_set)

    def check_audience(self, destination: set[Source]) -> None:
        """Refuse a write unless every reader of the destination may read all that the assistant has read."""
        if gap := audience.find_audience_gap(self.recall(), destination):
            # The error does not name such a reader, because this actor may not be allowed to see groups' members.
            raise NotAllowed(
                f"Nothing was written: you have read {gap[1].description}, which some readers of this place may not"
                f" read. Write in a place that is as private, or tell the user. {self.reset_hint}"
            )


class SessionMemory(Memory):
    """Keeps reads in the process. It is for stdio, where one process serves one client."""

    reset_hint = "The user can restart the server for a new conversation, or run it with --allow-wider-audience."

    def __init__(self) -> None:
        self._sources: set[Source] = set()

    def store(self, sources: set[Source]) -> None:
        self._sources.update(sources)

    def recall(self) -> set[Source]:
        return self._sources.copy()


class TokenMemory(Memory):
    """Keeps reads in the database. It is for HTTP, which has no session and may be served by several processes."""

    reset_hint = (
        f"A token's reads count for {_TOKEN_HOURS} hours. The user can start a new conversation with another token,"
        " or the site's operator can turn on POSTSFILTER_MCP_WIDER_AUDIENCE."
    )

    def __init__(self, token: ApiToken) -> None:
        self._token = token

    def store(self, sources: set[Source]) -> None:
        # Sorted, so that two requests lock the rows in the same order.
        reads = [
            TokenRead(token=self._token, kind=kind, key=str(key), read_at=timezone.now())
            for kind, key in sorted(sources, key=str)
        ]
        TokenRead.objects.bulk_create(
            reads, update_conflicts=True, unique_fields=["token", "kind", "key"], update_fields=["read_at"]
        )

    def recall(self) -> set[Source]:
        recent = TokenRead.objects.filter(token=self._token, read_at__gt=timezone.now() - timedelta(hours=_TOKEN_HOURS))
        return {(read.kind, int(read.key) if read.key.isdecimal() else read.key) for read in recent}
