"""`order:relevance`: the best candidates among the matches are scored, and any others follow them, newest first.

Every number that decides the order is a function of the posts that the actor may see. The planner and the text index
only find those posts, so their estimates, which include hidden posts, never change it.
"""

from postsfilter.query.ranking.ranker import Ranker as Ranker
from postsfilter.query.ranking.ranker import RankOf as RankOf
from postsfilter.query.ranking.signals import find_signals as find_signals
