"""Making a change on Discourse once, and bringing it into the mirror.

An `Effect` without a result notes that a try has begun. The next try then looks on the forum before it writes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from postsfilter.discourse import (
    Connection,
    DiscourseError,
    Unavailable,
    Writer,
    get_connection,
    get_status,
    holding_topic,
    is_connected,
    refresh_topic,
)
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import Effect
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.effects import Result, check_before_publishing, send_once

Json = dict[str, Any]

# A killed worker cannot end its hold, and the sync must not be kept from a topic for long.
_MAX_HOLD_SECONDS = 60
_LOGGED_WAIT_SECONDS = 1


def require_connection() -> Connection:
    connection, status = get_connection(), get_status()
    if connection is None or not connection.api_key:
        raise NodeError(
            "To deliver to Discourse, connect it with an API key: use the Connect page, or set"
            " POSTSFILTER_DISCOURSE_URL and POSTSFILTER_DISCOURSE_API_KEY."
        )
    if status and (status.url != connection.url or status.is_public_only):
        raise NodeError("The forum's address or key has changed since the first sync. Run `sync` again.")
    return connection


def default_address() -> str | None:
    """The forum that new workflows write to: one that is synced, with a key."""
    with suppress(NodeError):
        return require_connection().url if is_connected() else None
    return None


class Change(ABC):
    """One write. Its note is JSON that outlasts a crash, and holds no post's text."""

    # None for a topic that does not exist yet.
    topic_id: int | None

    @abstractmethod
    def prepare(self, writer: Writer, rehearsal: Json) -> Json:
        """Return the note, before the first try."""

    @abstractmethod
    def find(self, writer: Writer, note: Any) -> Json | None:
        """Return what `send` would, if the forum has the change already."""

    @abstractmethod
    def send(self, writer: Writer, note: Any) -> Json: ...

    @abstractmethod
    def settle(self, made: Json, note: Any) -> tuple[int | None, Collection[int]]:
        """Give up any change made here that would mask this one. Return the topic and the posts to read back."""


class NodeWriter(Writer):
    """A writer that keeps to its node's time limit, and makes the run's checks just before each write."""

    def __init__(self, context: Context, username: str = "", uses_reads: bool = True) -> None:
        super().__init__(require_connection(), username, context.known_of_forum)
        self.context, self.uses_reads = context, uses_reads

    def wait(self, seconds: float) -> None:
        if seconds >= self.context.seconds_left:
            raise TemporaryError(f"Discourse needs a wait of {seconds:.0f} seconds, past the node's time limit.")
        if seconds > _LOGGED_WAIT_SECONDS:
            self.context.log(f"Waiting {seconds:.0f} seconds for Discourse.")
        self.context.sleep(seconds)
        self._check()

    def before_request(self) -> None:
        self._check()
        super().before_request()

    def request_seconds(self) -> float:
        return min(super().request_seconds(), self.context.seconds_left)

    def _check(self) -> None:
        if self.is_writing:
            check_before_publishing(self.context, self.uses_reads)
        self.context.check_time()


@contextmanager
def as_node_errors(preface: str = "") -> Iterator[None]:
    try:
        yield
    except DiscourseError as error:
        raise (TemporaryError if isinstance(error, Unavailable) else NodeError)(f"{preface}{error}") from None


def deliver(
    context: Context,
    username: str,
    change: Change,
    rehearse: Callable[[], Json],
    describe: Callable[[Json, Any], Result],
    uses_reads: bool = True,
) -> Result:
    """`rehearse` raises unless the write is allowed. `describe` turns what was made into the result."""

    def send() -> Result:
        seconds = min(context.seconds_left, _MAX_HOLD_SECONDS)
        with nullcontext() if change.topic_id is None else holding_topic(change.topic_id, seconds):
            with NodeWriter(context, username, uses_reads) as writer, as_node_errors():
                made, note = _make_once(writer, change, rehearse)
            topic_id, post_ids = change.settle(made, note)
            if topic_id is not None:
                preface = "The change is on Discourse, and a retry will not repeat it. It could not be read back: "
                with NodeWriter(context) as reader, as_node_errors(preface):
                    refresh_topic(reader, topic_id, post_ids, origin="workflow")
        return describe(made, note)

    return send_once(context, send, uses_reads)


def _make_once(writer: NodeWriter, change: Change, rehearse: Callable[[], Json]) -> tuple[Json, Json]:
    context = writer.context
    effect = Effect.objects.filter(key=context.effect_key).first()
    made = None
    if effect is not None:
        # Release 0.1.0 noted only the id of the topic's last post.
        effect.note = effect.note if isinstance(effect.note, dict) else {"after_id": effect.note or 0}
        made = effect.note["made"] if "made" in effect.note else change.find(writer, effect.note)
    if effect is None or made is None:
        rehearsal = rehearse()
        if effect is None:
            note = change.prepare(writer, rehearsal)
            effect = Effect.objects.create(run=context.run, key=context.effect_key, note=note)
        made = _send(writer, change, effect.note)
    effect.note = note = {**(effect.note or {}), "made": made}
    effect.save(update_fields=["note"])
    return made, note


def _send(writer: Writer, change: Change, note: Any) -> Json:
    try:
        return change.send(writer, note)
    except Unavailable:
        # The answer may have been lost after the write was made.
        with suppress(DiscourseError, TemporaryError):
            if (made := change.find(writer, note)) is not None:
                return made
        raise
