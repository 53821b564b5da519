"""Categories as a tree in memory: finding them by name or path, and walking down from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from django.utils.functional import cached_property

from postsfilter.db.compiled import CompiledStatement
from postsfilter.language.names import fold
from postsfilter.models import Category


class CategoryRow(NamedTuple):
    id: int
    name: str
    slug: str
    parent_id: int | None
    readers: list[int] | None
    writers: list[int] | None
    deleted: bool


_ROWS = CompiledStatement(lambda: Category.objects.order_by("id").values_list(*CategoryRow._fields))


class CategoryTree:
    def __init__(self, rows: Iterable[CategoryRow]) -> None:
        self.by_id = {row.id: row for row in rows}
        self._children: dict[int | None, list[CategoryRow]] = defaultdict(list)
        for row in self.by_id.values():
            self._children[row.parent_id].append(row)

    @classmethod
    def load(cls) -> "CategoryTree":
        return cls(map(CategoryRow._make, _ROWS.rows()))

    def __iter__(self) -> Iterator[CategoryRow]:
        return iter(self.by_id.values())

    def pruned(self, keep: Callable[[CategoryRow], bool]) -> "CategoryTree":
        """The categories that pass `keep`, and whose ancestors all do. One whose parents form a cycle is left out."""
        rows = list(filter(keep, self._children[None]))
        for row in rows:
            rows.extend(filter(keep, self._children[row.id]))
        return CategoryTree(rows)

    def with_descendants(self, ids: Iterable[int]) -> set[int]:
        visited, pending = set(), list(ids)
        while pending:
            if (category_id := pending.pop()) not in visited:
                visited.add(category_id)
                pending.extend(child.id for child in self._children[category_id])
        return visited

    def path(self, row: CategoryRow) -> str:
        return "/".join(level.slug or level.name for level in self.lineage(row))

    def full_name(self, row: CategoryRow) -> str:
        return " › ".join(level.name for level in self.lineage(row))

    def query_value(self, row: CategoryRow) -> str:
        """The value that selects only this category in a query: its path if that is unambiguous, else its id."""
        return self.path(row) if self.find(self.path(row)) == {row.id} else str(row.id)

    def lineage(self, row: CategoryRow) -> list[CategoryRow]:
        """The category's ancestors from the top down, and then the category itself."""
        rows = [row]
        while rows[0].parent_id is not None:
            rows.insert(0, self.by_id[rows[0].parent_id])
        return rows

    def find(self, text: str) -> set[int]:
        """The ids of the categories with this id, slug, name or path. A top-level name wins over a subcategory's."""
        label = fold(text.strip())
        named = self._by_label.get(label, [])
        by_id = [row for row in named if str(row.id) == label]
        by_name = [row for row in named if label in (fold(row.name), fold(row.slug))]
        top_level = [row for row in by_name if row.parent_id is None]
        return {row.id for row in by_id + (top_level or by_name)} or self._follow_path(label)

    def _follow_path(self, path: str) -> set[int]:
        """The ids at the end of a path. A name may contain a separator, as in CI/CD, so every split is tried."""
        separators = [index for index, char in enumerate(path) if char in "/:"]
        longest = max(map(len, self._by_label), default=0) + 2
        # For each offset in the path, the categories that the text before it can name. -1 is the start.
        reached: dict[int, set[int]] = {-1: set()}
        for end in [*separators, len(path)]:
            ids = {
                row.id
                for start, parents in reached.items()
                if end - start - 1 <= longest
                for row in self._by_label.get(path[start + 1 : end].strip(), [])
                if start == -1 or row.parent_id in parents
            }
            if ids:
                reached[end] = ids
        return reached.get(len(path), set()) if separators else set()

    @cached_property
    def _by_label(self) -> dict[str, list[CategoryRow]]:
        labels = defaultdict(list)
        for row in self:
            if not row.deleted:
                for label in {str(row.id), fold(row.name), fold(row.slug)} - {""}:
                    labels[label].append(row)
        return dict(labels)
