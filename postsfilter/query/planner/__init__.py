"""The planner: faster ways to the same page or count that `search()` gives.

`pages` and `counts` choose a strategy, which proposes candidate posts. `fetch` then checks each candidate against the
permissions and the whole query. `--explain` calls the strategies rules, and docs/performance.md describes them.
"""

from postsfilter.query.planner.counts import count
from postsfilter.query.planner.pages import page
from postsfilter.query.planner.search import PlanState, Search, Step
