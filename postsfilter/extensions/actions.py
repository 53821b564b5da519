"""Actions: the changes to a topic or post that the REST API and workflows offer."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, get_args

from django.core.exceptions import ImproperlyConfigured

from postsfilter.permissions.guardian import Guardian

Target = Literal["topic", "post"]
# Everyone who sees the topic reads a `text`, and everyone who sees the target reads its `markdown`.
Kind = Literal["text", "markdown", "choice", "category", "member", "group"]

# The Topic and Post nodes, and the API, use these themselves.
_RESERVED_NAMES = ("create", "get", "list", "add_tags", "remove_tags", "replace_tags", "tags", "replies")
_RESERVED_PARAMETERS = ("operation", "topic_id", "post_id", "author_username", "deliver_to", "allow_wider_audience")
_NAME = re.compile(r"[a-z][a-z0-9_]*")


@dataclass(frozen=True)
class ActionParameter:
    """An argument, whose value is a string."""

    name: str
    kind: Kind
    description: str
    required: bool = False
    choices: Sequence[str] = ()


class DiscourseCall(NamedTuple):
    method: str
    path: str
    body: dict[str, Any] | None = None


class RemoteTarget(Protocol):
    """What an action is aimed at, as Discourse shows it to the actor now. Each part is fetched on first use."""

    guardian: Guardian

    @property
    def topic(self) -> dict[str, Any]: ...

    @property
    def post(self) -> dict[str, Any]: ...

    @property
    def is_post_deleted(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class Action:
    target: Target
    name: str
    description: str
    # (guardian, the target's id, **arguments). It checks the permission, writes here and records the events.
    apply: Callable[..., object]
    # (RemoteTarget, **arguments). It returns the calls that are still needed, and so none once the change is made.
    to_discourse: Callable[..., Sequence[DiscourseCall]] | None = None
    parameters: Sequence[ActionParameter] = ()
    # Whether at least one of the optional parameters must be given.
    needs_argument: bool = False
    # (the target's id). After a change on Discourse, it gives up what was changed here in the plugin's own tables.
    # It returns the ids of any other posts that the change may have touched, which are read again.
    follow_source: Callable[[int], Iterable[int]] = lambda _: ()
    # The name of the API key's scope for it, and a call that the scope covers but that can change nothing.
    discourse_scope: tuple[str, DiscourseCall] | None = None

    def validate(self) -> None:
        if self.target not in get_args(Target):
            raise ImproperlyConfigured(f"The target of the action {self.name!r} must be topic or post.")
        if not _NAME.fullmatch(self.name) or self.name in _RESERVED_NAMES:
            raise ImproperlyConfigured(f"{self.name!r} cannot name an action. Use another lower-case word.")
        for parameter in self.parameters:
            if not _NAME.fullmatch(parameter.name) or parameter.name in _RESERVED_PARAMETERS:
                raise ImproperlyConfigured(f"{parameter.name!r} cannot name a parameter of the action {self.name!r}.")
            if parameter.kind not in get_args(Kind) or (parameter.kind == "choice") != bool(parameter.choices):
                raise ImproperlyConfigured(
                    f"The kind of {parameter.name!r} must be one of {', '.join(get_args(Kind))}."
                    " A choice, and only a choice, has choices."
                )
