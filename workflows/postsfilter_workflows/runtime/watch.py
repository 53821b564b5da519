"""What a trigger is given when it is started or polled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, NamedTuple
from uuid import UUID

from postsfilter.models import Event
from postsfilter.permissions import Guardian
from postsfilter_workflows.models import Trigger


class Firing(NamedTuple):
    payload: dict[str, Any]
    post_id: int | None
    now: datetime
    chain: list[int]
    skip_reason: str
    # For a caller who may repeat itself, and must then get the same run.
    uid: UUID | None = None


@dataclass
class Watch:
    """One look at the world. Its state, its place in the log and its runs are stored together, or not at all."""

    trigger: Trigger
    now: datetime
    timezone: tzinfo
    # The new events, in order. No guardian has filtered them.
    events: Sequence[Event] = ()
    # JSON that the trigger keeps from one poll to the next.
    state: dict[str, Any] = field(default_factory=dict)
    # When to poll next, even if no event comes.
    wake_at: datetime | None = None
    # Whether this poll is the one that `wake_at` asked for. Slow work belongs there, where it delays no event.
    is_due: bool = False
    # Whether events were pruned before the trigger had read them.
    has_gap: bool = False
    firings: list[Firing] = field(default_factory=list)
    # Called in the transaction that stores this poll.
    writes: list[Callable[[], object]] = field(default_factory=list)
    # The triggers that are polled together share this.
    memo: dict[Any, Any] = field(default_factory=dict)

    def guardian(self, actor: str) -> Guardian:
        if ("actor", actor) not in self.memo:
            self.memo["actor", actor] = Guardian.for_username(actor).snapshot()
        return self.memo["actor", actor]  # type: ignore[no-any-return]

    def is_own(self, chain: Sequence[int] | None) -> bool:
        """Whether this workflow itself made the change that has this chain."""
        return bool(chain and chain[-1] == self.trigger.workflow_id)

    def fire(
        self,
        payload: dict[str, Any] | None = None,
        *,
        post_id: int | None = None,
        now: datetime | None = None,
        chain: Sequence[int] | None = None,
        skip_reason: str = "",
    ) -> None:
        """Start a run. Pass the `chain` of the event that caused it, so that workflows cannot loop."""
        if not self.is_own(chain):
            self.firings.append(Firing(payload or {}, post_id, now or self.now, list(chain or ()), skip_reason))
