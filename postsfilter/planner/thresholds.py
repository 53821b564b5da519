"""When each rule applies. These decide how long an answer takes, never what it is."""

# A size is a number of posts to look at.
FIRST_WINDOW = 500
WINDOW_PER_POST = 4
FEW = 6_000
MANY = 150_000
MOST_COUNTED = 30_000

# A match in the text index costs this many posts, since all are read before the first is known.
TEXT_WEIGHT = 3
# A topic costs fewer than it has, since topics are read only until the page is full.
TOPIC_WEIGHT = 4
POSTS_PER_TOPIC = 8

MOST_BRANCHES = 8
LARGEST_BATCH = 5_000

# Beyond these, the plain query runs.
MOST_TERMS = 40
MOST_PHRASES = 50
MOST_LEVELS = 4
LARGEST_OFFSET = 20_000
