"""What an assistant has read in private, and the audience check of what it writes afterwards."""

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
    ways_out: str

    @abstractmethod
    def store(self, sources: set[Source]) -> None: ...

    @abstractmethod
    def recall(self) -> set[Source]: ...

    def remember(self, sources: Iterable[Source]) -> None:
        # An assistant that reads only what is public causes no write to the database.
        if audience.restrictions(read := set(sources)):
            self.store(read)

    def check_writing(self, destination: set[Source]) -> None:
        # Workflows name a member who could read it. This actor may not know who is in which group.
        if found := audience.audience_gap(self.recall(), destination):
            raise NotAllowed(
                f"Nothing was written: you have read {found[1].what}, which some readers of this place may not read."
                f" Write in a place that is as private, or tell the user. {self.ways_out}"
            )


class SessionMemory(Memory):
    """For standard input, where one process serves one client."""

    ways_out = "The user can restart the server for a new conversation, or run it with --allow-wider-audience."

    def __init__(self) -> None:
        self._sources: set[Source] = set()

    def store(self, sources: set[Source]) -> None:
        self._sources.update(sources)

    def recall(self) -> set[Source]:
        return self._sources.copy()


class TokenMemory(Memory):
    """For HTTP, which has no session, and where each request may reach another process."""

    ways_out = (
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
