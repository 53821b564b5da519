"""What a run may no longer show, even to admins: its copies of deleted, hidden and excluded posts."""

from postsfilter.permissions import CategoryTree, excluded_ids
from postsfilter.results import format_time
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import NodeRun, Run
from postsfilter_workflows.runtime.post_reads import STALE_READ_MESSAGE, PostReads

WITHHELD = "This is not shown, because it may hold a post that has since been deleted, hidden or excluded."

_WITHHELD_ERROR = "It failed. The reason is not shown, because it may quote a deleted, hidden or excluded post."


def withheld_nodes(run: Run, rows: list[NodeRun]) -> set[str]:
    """The nodes that read a now removed post or an excluded category, and all later nodes, which may have a copy."""
    reads = {row.name: PostReads.from_node_run(row) for row in rows}
    origins = _using_excluded_categories(rows)
    if PostReads(*reads.values()).any_removed():
        origins |= {name for name, node_reads in reads.items() if node_reads.any_removed()}
    if not origins:
        return set()
    definition = read_definition(run.definition)
    return {row.name for row in rows if origins & {row.name, *definition.ancestors(row.name)}}


def _using_excluded_categories(rows: list[NodeRun]) -> set[str]:
    if not any(row.sources for row in rows):
        return set()
    tree = CategoryTree.load()
    excluded = {("category", pk) for pk in tree.with_descendants(excluded_ids(tree))}
    return {row.name for row in rows if excluded.intersection(map(tuple, row.sources))}


def redacted(row: NodeRun) -> NodeRun:
    """A copy to show in the row's place. It is not stored, so it has no items."""
    notice = {"level": "warning", "time": format_time(row.finished_at or row.started_at), "message": WITHHELD}
    kept = {name: getattr(row, name) for name in ("name", "status", "outputs", "tries", "started_at", "finished_at")}
    error = STALE_READ_MESSAGE if STALE_READ_MESSAGE in row.error else row.error and _WITHHELD_ERROR
    copy = NodeRun(error=error, log=[notice], **kept)
    copy.is_withheld = True
    return copy
