"""The stored position of a walk through the forum."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field

from postsfilter.discourse.sync.posts import Position
from postsfilter.discourse.sync.session import Session


class Cursor(Struct):
    started_at: datetime
    uses_explorer: bool = False
    is_finished: bool = False
    stage: int = 0
    # The last page or id that the stage has dealt with. None is its start.
    last: int | None = None

    # Which list of topics is being read, its next page, and the oldest bump that it has shown.
    list_number: int = 0
    list_page: int = 0
    listed_back_to: datetime | None = None
    posts: Position = field(default_factory=Position)
    # Posts up to this id came from a backup, and are left to the sweep.
    lowest_post_id: int = 0

    # For Data Explorer: each table's stored query, each tag's id in the mirror, and the rows to ask for at once.
    query_ids: dict[str, int] = {}
    tag_ids: dict[int, int] = {}
    row_limit: int | None = None

    # For the estimate of the time left.
    highest_id: int = 0
    steps_in_stage: int = 0
    steps: int = 0
    seconds: float = 0


class Stage(NamedTuple):
    # As in "Reading posts".
    description: str
    # Makes about one request, and returns True once the stage is done. A step that is cut short can be repeated.
    step: Callable[[Session, Cursor], bool]
    # Guesses the number of steps, before the stage has begun.
    guess_steps: Callable[[], float] = lambda: 1
