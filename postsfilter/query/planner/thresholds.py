"""When each rule applies. These decide how long an answer takes, never what it is."""

# These are numbers of posts.
FIRST_WINDOW = 500
WINDOW_PER_POST = 4
VERY_FEW = 2_000
FEW = 10_000
MANY = 150_000
MOST_COUNTED = 30_000
LARGEST_BATCH = 4_000
POSTS_PER_TOPIC = 8

# Among many posts, the page is full long before all are checked, so what counts is the cost of listing them.
TEXT_WEIGHT = 3
TOPICS_WEIGHT = 0.5

MOST_BRANCHES = 8

# Beyond these, the plain query runs.
MOST_TERMS = 40
MOST_PHRASES = 50
MOST_LEVELS = 4
LARGEST_OFFSET = 5_000
