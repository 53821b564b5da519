"""What the groups of tools share."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from postsfilter.permissions import Guardian
from postsfilter_reports.mcp.memory import Memory

QueryText = Annotated[
    str, Field(description="Such as `tag:bug after:7 days ago`. Empty matches all. See describe_filters.")
]


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def with_warnings(warnings: Iterable[object], text: str) -> str:
    return "\n".join([*(f"Warning: {warning}" for warning in warnings), text])


class ActorTools:
    def __init__(self, guardian: Guardian, memory: Memory | None = None) -> None:
        self.guardian = guardian.without_snapshot()
        self.memory = memory
