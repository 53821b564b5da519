"""The bounds on the work of ranking. Unlike the planner's thresholds they affect the order, so the docs give them."""

MAX_KEYWORDS = 50

# An actor who sees no more posts than this has every match scored.
SMALL_FORUM = 10_000

# Otherwise these are scored: the newest matches; those with a rare keyword; the newest that have several of the other
# keywords; and the closest in meaning.
NEWEST = 500
WITH_RARE_KEYWORDS = 1_000
WITH_COMMON_KEYWORDS = 300
CLOSEST = 300

# The newest posts, from which the average length and the frequencies of common keywords are estimated.
SAMPLE = 500
