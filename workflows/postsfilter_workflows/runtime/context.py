"""What a node is given while it runs."""

import hashlib
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Sum
from django.db.models.functions import Length
from django.utils import timezone

from postsfilter.language import UNSTORABLE
from postsfilter.results import format_time
from postsfilter_workflows.definitions.definition import Definition, Node
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import ItemChunk, NodeRun, Run
from postsfilter_workflows.runtime.audience import Source
from postsfilter_workflows.runtime.items import Item, read_items
from postsfilter_workflows.runtime.post_reads import PostReads, ReadCheck

_MAX_LOG_ENTRIES = 500


class Context:
    def __init__(
        self,
        run: Run,
        definition: Definition,
        node: Node,
        ancestors: dict[str, NodeRun],
        feeds: list[tuple[NodeRun, str]],
    ) -> None:
        self.run, self.definition, self.node = run, definition, node
        self.timezone = ZoneInfo(definition.timezone)
        self.dry_run = run.dry_run
        # The item in hand, for a node that runs once for each.
        self.item: Item = {"json": {}}
        self.index = 0
        self.summary: dict[str, Any] = {}
        self.entries: list[dict[str, str]] = []
        self.own_sources: set[Source] = set()
        self.posts_read, self.posts_made = PostReads(), PostReads()
        # Stands around the name of a secret. It cannot be guessed, so no item can ask for one.
        self.secret_mark = secrets.token_hex(16)
        self._ancestors, self._feeds = ancestors, feeds
        self._deadline = time.monotonic() + node.timeout_seconds
        self._abandoned = threading.Event()
        self._on_abandon: list[Callable[[], None]] = []

    @property
    def now(self) -> datetime:
        return self.run.now

    def items(self) -> Iterator[Item]:
        """The input: the items of each incoming connection, in the order of the connections."""
        return (item for items in self.inputs() for item in items)

    def inputs(self) -> list[Iterator[Item]]:
        return [read_items(node_run, output) for node_run, output in self._feeds]

    def earlier_nodes(self) -> dict[str, NodeRun]:
        chosen = self.node.include_outputs_from or self._ancestors
        return {
            name: self._ancestors[name]
            for name in self.definition.by_name
            if name in chosen and name in self._ancestors
        }

    def items_of(self, name: str) -> Iterator[Item]:
        return read_items(self.earlier_nodes()[name])

    def all_earlier_items(self) -> Iterator[Item]:
        """Whatever `include_outputs_from` says."""
        return (item for row in self._ancestors.values() for item in read_items(row))

    def show_progress(self) -> None:
        """Let those who watch the run see `summary` before the node ends."""
        NodeRun.objects.filter(run=self.run, name=self.node.name, finished_at=None).update(summary=self.summary)

    def available_bytes(self) -> int:
        chunks = ItemChunk.objects.filter(node_run__in=self._ancestors.values())
        return chunks.aggregate(size=Sum(Length("data")))["size"] or 0

    def describe_run(self) -> dict[str, Any]:
        return {
            "id": self.run.pk,
            "workflow": self.definition.name,
            "now": format_time(self.now),
            "date": self.now.astimezone(self.timezone).date().isoformat(),
            "timezone": self.definition.timezone,
            "dry_run": self.dry_run,
        }

    def log(self, message: str, level: str = "info") -> None:
        message = UNSTORABLE.sub("\ufffd", message[:2_000])
        same_level = [entry["message"] for entry in self.entries if entry["level"] == level]
        if len(same_level) == _MAX_LOG_ENTRIES:
            message = f"More than {_MAX_LOG_ENTRIES} entries: the rest are left out."
        if len(same_level) <= _MAX_LOG_ENTRIES and (level == "info" or message not in same_level):
            self.entries.append({"level": level, "time": format_time(timezone.now()), "message": message})

    def warn(self, message: str) -> None:
        self.log(message, "warning")

    def record_sources(self, sources: Iterable[Source]) -> None:
        """Note what was read, for the audience checks of later nodes."""
        self.own_sources.update(sources)

    @property
    def sources(self) -> set[Source]:
        """Of every earlier node, passed on or not: even the choice of a branch can give something away."""
        return set().union(*self.sources_by_node().values())

    def sources_by_node(self) -> dict[str, set[Source]]:
        return {name: {(kind, key) for kind, key in row.sources} for name, row in self._ancestors.items()}

    def stored_reads(self) -> list[dict[str, Any]]:
        """The value of `NodeRun.posts_read`. A post that the node made is in its items too."""
        return PostReads(self.posts_read, self.posts_made).as_json()

    def check_reads(self) -> None:
        """Call this before a write or send. It fails if a post that was read is now deleted or more private."""
        self._read_check.run(self.posts_read, self.item)

    @cached_property
    def _read_check(self) -> ReadCheck:
        return ReadCheck(self._ancestors.values())

    @property
    def effect_key(self) -> str:
        """The same for this node and item in every try of this run."""
        return hashlib.sha256(f"{self.run.uid}/{self.index}/{self.node.name}".encode()).hexdigest()[:32]

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)

    def timeout_error(self) -> NodeError:
        return TemporaryError(f"It was stopped at its time limit of {self.node.timeout_seconds:g} seconds.")

    def check_time(self) -> None:
        """Call this before anything that cannot be undone: the run may have been cancelled, or have moved on."""
        if self._abandoned.is_set() or time.monotonic() >= self._deadline:
            raise self.timeout_error()

    def sleep(self, seconds: float) -> None:
        self._abandoned.wait(min(seconds, self.seconds_left))
        self.check_time()

    def abandon(self) -> None:
        self._abandoned.set()
        for stop in list(self._on_abandon):
            stop()

    @contextmanager
    def on_abandon(self, stop: Callable[[], None]) -> Iterator[None]:
        self._on_abandon.append(stop)
        try:
            yield
        finally:
            self._on_abandon.remove(stop)
