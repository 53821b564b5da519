"""The sizes at which the planner changes strategy. They decide how long an answer takes, never what it is."""

# A first window holds at least this many posts, and this many for each post of the page.
FIRST_WINDOW = 500
WINDOW_PER_POST = 4

# A source with fewer candidates than this is used: before any window; before an OR is split; at all; for a count.
VERY_FEW_POSTS = 2_000
FEW_POSTS = 10_000
MANY_POSTS = 150_000
MAX_COUNTED_POSTS = 30_000
# The last two are weighed against a scan of the forum, so they grow in proportion once it has more topics than this.
SCALED_ABOVE_TOPICS = 125_000

MAX_BATCH_POSTS = 4_000
MAX_SORTED_POSTS = 30_000
POSTS_PER_TOPIC = 8
MAX_BRANCHES = 8

# The cost of listing a candidate, relative to a column's index. In a large source, the listing takes most of the time.
TEXT_WEIGHT = 2
TOPICS_WEIGHT = 0.5

# Beyond these, the plain query runs.
MAX_TERMS = 40
MAX_PHRASES = 50
MAX_LEVELS = 4
MAX_OFFSET = 5_000
