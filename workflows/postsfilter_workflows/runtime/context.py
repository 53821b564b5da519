"""What a node is given while it runs."""

import copy
import hashlib
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.functional import cached_property

from postsfilter.language import UNSTORABLE_CHARACTERS
from postsfilter.results import format_time
from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import NodeRun, Run
from postsfilter_workflows.runtime import mirror
from postsfilter_workflows.runtime.audience import Source
from postsfilter_workflows.runtime.items import Item, read_items
from postsfilter_workflows.runtime.post_reads import PostReads, ReadCheck

_MAX_LOG_ENTRIES = 500
# A parent node, and the name of its output that is connected to this node.
Input = tuple[NodeRun, str]


class StopSignal(threading.Event):
    """An event that can also interrupt blocking work: setting it calls the callbacks whose blocks are open."""

    def __init__(self) -> None:
        super().__init__()
        self._callbacks: list[Callable[[], None]] = []

    def set(self) -> None:
        super().set()
        for callback in list(self._callbacks):
            callback()

    @contextmanager
    def callback(self, callback: Callable[[], None]) -> Iterator[None]:
        self._callbacks.append(callback)
        try:
            yield
        finally:
            self._callbacks.remove(callback)


class Context:
    """One try of one node: its input, its log, what it has read, and its time limit."""

    def __init__(
        self, run: Run, definition: Definition, node: Node, ancestors: dict[str, NodeRun], inputs: list[Input]
    ) -> None:
        self.run, self.definition, self.node = run, definition, node
        self.ancestors, self._inputs = ancestors, inputs
        self.timezone = ZoneInfo(definition.timezone)
        self.now = run.now
        self.dry_run = run.dry_run
        # The current item and its position, for a node that runs once for each item.
        self.item: Item = {"json": {}}
        self.index = 0
        self.summary: dict[str, Any] = {}
        self.log_entries: list[dict[str, str]] = []
        self.own_sources: set[Source] = set()
        self.posts_read, self.posts_created = PostReads(), PostReads()
        # What Discourse has told of itself, so that it is asked once and not for each item.
        self.known_of_forum: dict[str, Any] = {}
        # Whether the node was suspended, and has been woken.
        self.has_waited = False
        # secret("NAME") puts this on both sides of NAME. It is random, so that no item's text can ask for a secret.
        self.secret_mark = secrets.token_hex(16)
        # Set at the time limit, when the run is cancelled or taken over, and when the process is ending.
        self.stop_signal = StopSignal()
        self._deadline = time.monotonic() + node.timeout_seconds

    def items(self) -> Iterator[Item]:
        """The node's input: the items of each incoming connection, in the order of the connections."""
        return (item for items in self.inputs() for item in items)

    def inputs(self) -> list[Iterator[Item]]:
        return [read_items(node_run, output) for node_run, output in self._inputs]

    def on_behalf_of(self, child: Node) -> "Context":
        """The context that a child would have if this node passed its input on."""
        other = copy.copy(self)
        other.node = child
        return other

    def earlier_nodes(self) -> dict[str, NodeRun]:
        """The ancestors that expressions can see: those in `include_outputs_from`, or else all of them."""
        names = self.ancestors.keys() & (self.node.include_outputs_from or self.ancestors)
        return {name: self.ancestors[name] for name in self.definition.by_name if name in names}

    def save_progress(self) -> None:
        """Save `summary` now, so that the run's page shows it before the node ends."""
        NodeRun.objects.filter(run=self.run, name=self.node.name, finished_at=None).update(summary=self.summary)

    def log(self, message: str, level: str = "info") -> None:
        message = UNSTORABLE_CHARACTERS.sub("\ufffd", message[:2_000])
        same_level = [entry["message"] for entry in self.log_entries if entry["level"] == level]
        if len(same_level) == _MAX_LOG_ENTRIES:
            message = f"More than {_MAX_LOG_ENTRIES} entries: the rest are left out."
        if len(same_level) <= _MAX_LOG_ENTRIES and (level == "info" or message not in same_level):
            self.log_entries.append({"level": level, "time": format_time(timezone.now()), "message": message})

    def warn(self, message: str) -> None:
        self.log(message, "warning")

    def record_sources(self, sources: Iterable[Source]) -> None:
        """Record what this node has read, for the audience checks of later nodes."""
        self.own_sources.update(sources)

    @property
    def earlier_sources(self) -> set[Source]:
        """What every ancestor read, even if it passed none of it on: the choice of a branch can reveal something."""
        return set().union(*self.sources_by_node().values())

    def sources_by_node(self) -> dict[str, set[Source]]:
        return {name: {(kind, key) for kind, key in row.sources} for name, row in self.ancestors.items()}

    def check_reads(self) -> None:
        """Raise if a post that was read is now deleted or more private. Call this before a write or send."""
        self._read_check.check(self.posts_read, self.item)

    @cached_property
    def _read_check(self) -> ReadCheck:
        return ReadCheck(self.ancestors.values())

    @cached_property
    def is_mirror_incomplete(self) -> bool:
        return mirror.is_incomplete()

    @property
    def effect_key(self) -> str:
        """An idempotency key: it is the same for this node and item in every try of this run."""
        return hashlib.sha256(f"{self.run.uid}/{self.index}/{self.node.name}".encode()).hexdigest()[:32]

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)

    def timeout_error(self) -> NodeError:
        return TemporaryError(f"It was stopped at its time limit of {self.node.timeout_seconds:g} seconds.")

    def check_time(self) -> None:
        """Call this before anything that cannot be undone. It fails if the node is out of time or was told to stop."""
        if self.stop_signal.is_set() or time.monotonic() >= self._deadline:
            raise self.timeout_error()

    def sleep(self, seconds: float) -> None:
        self.stop_signal.wait(min(seconds, self.seconds_left))
        self.check_time()
