"""Quick ways to a page or a count, which give what `search()` gives. docs/performance.md explains the rules."""

from postsfilter.query.planner.counts import count
from postsfilter.query.planner.pages import page
from postsfilter.query.planner.search import Notes, Search, Step

PlanState = Notes

__all__ = ["Notes", "PlanState", "Search", "Step", "count", "page"]
