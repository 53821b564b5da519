"""What a database must provide to store and search the keyword index."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

from django.db.backends.utils import CursorWrapper

from postsfilter.text.analyser import Phrase

TABLE = "postsfilter_posttext"

Row = tuple[Any, ...]
SqlWithParams = tuple[str, list[str]]


class BaseTextBackend(ABC):
    """Stores the analyser's tokens as they are, and writes the SQL that finds them. All threads share one instance."""

    # The column of TABLE that holds the post's id.
    id_column: ClassVar[str]

    @abstractmethod
    def build_rows(self, post_id: int, stems: list[str], words: list[str]) -> list[Row]:
        """Return the rows that index one post. This must not use the database."""

    @abstractmethod
    def insert(self, cursor: CursorWrapper, rows: Sequence[Row]) -> None:
        """Store rows that `build_rows` returned."""

    @abstractmethod
    def match_sql(self, post_id_sql: str, phrases: Sequence[Phrase]) -> SqlWithParams:
        """Return a condition that the post contains one of the phrases. The database may list all matches first."""

    @abstractmethod
    def probe_sql(self, post_id_sql: str, phrases: Sequence[Phrase]) -> SqlWithParams:
        """Return the same condition in a form that reads only this post's rows, however many other posts match."""

    @abstractmethod
    def candidates_sql(self, terms: Sequence[Sequence[Phrase]]) -> SqlWithParams:
        """Return a SELECT of the ids of all posts that contain a phrase of every term. It may select others too."""

    @abstractmethod
    def estimate(self, cursor: CursorWrapper, terms: Sequence[Sequence[Phrase]], limit: int) -> int:
        """Return about how many rows `candidates_sql` selects, up to `limit`."""

    def list_candidates(self, cursor: CursorWrapper, terms: Sequence[Sequence[Phrase]], limit: int) -> list[int]:
        """Return up to `limit` of the rows that `candidates_sql` selects, in any order."""
        sql, params = self.candidates_sql(terms)
        return [post_id for (post_id,) in cursor.execute(f"{sql} LIMIT {limit:d}", params).fetchall()]

    def bulk_load(self, cursor: CursorWrapper) -> AbstractContextManager[None]:
        """Tune the index while a block fills it from empty, inside one transaction."""
        return nullcontext()
