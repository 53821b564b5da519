"""Categories as a tree in memory: finding them by name or path, and walking down from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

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
        """The categories that are kept, and whose ancestors all are. One in a cycle has no way in."""
        rows = list(filter(keep, self._children[None]))
        for row in rows:
            rows.extend(filter(keep, self._children[row.id]))
        return CategoryTree(rows)

    def with_descendants(self, ids: Iterable[int]) -> set[int]:
        found, waiting = set(), list(ids)
        while waiting:
            if (category_id := waiting.pop()) not in found:
                found.add(category_id)
                waiting.extend(child.id for child in self._children[category_id])
        return found

    def path(self, row: CategoryRow) -> str:
        return "/".join(step.slug or step.name for step in self.lineage(row))

    def full_name(self, row: CategoryRow) -> str:
        return " › ".join(step.name for step in self.lineage(row))

    def reference(self, row: CategoryRow) -> str:
        """What a query calls this category and no other: its path where that will do, else its id."""
        return self.path(row) if self.find(self.path(row)) == {row.id} else str(row.id)

    def lineage(self, row: CategoryRow) -> list[CategoryRow]:
        steps = [row]
        while steps[0].parent_id is not None:
            steps.insert(0, self.by_id[steps[0].parent_id])
        return steps

    def find(self, text: str) -> set[int]:
        """By id, slug, name or path. A top-level category's name wins over a subcategory's."""
        wanted = fold(text.strip())
        named = self._by_label.get(wanted, [])
        by_id = [row for row in named if str(row.id) == wanted]
        by_name = [row for row in named if wanted in (fold(row.name), fold(row.slug))]
        top_level = [row for row in by_name if row.parent_id is None]
        return {row.id for row in by_id + (top_level or by_name)} or self._follow_path(wanted)

    def _follow_path(self, path: str) -> set[int]:
        """A name may hold a separator itself, as in CI/CD, so every way to cut the path is tried."""
        cuts = [index for index, char in enumerate(path) if char in "/:"]
        longest = max(map(len, self._by_label), default=0) + 2
        reached: dict[int, set[int]] = {-1: set()}
        for end in [*cuts, len(path)]:
            ids = {
                row.id
                for start, parents in reached.items()
                if end - start - 1 <= longest
                for row in self._by_label.get(path[start + 1 : end].strip(), [])
                if start == -1 or row.parent_id in parents
            }
            if ids:
                reached[end] = ids
        return reached.get(len(path), set()) if cuts else set()

    @cached_property
    def _by_label(self) -> dict[str, list[CategoryRow]]:
        labels = defaultdict(list)
        for row in self:
            for label in {str(row.id), fold(row.name), fold(row.slug)} - {""}:
                if not row.deleted:
                    labels[label].append(row)
        return dict(labels)
