"""Database plumbing: transactions, SQL expressions, bulk writes, timeouts and the topics' counters."""

from postsfilter.db.batches import batched
from postsfilter.db.connection import close_if_broken, forum_connection, write_transaction
from postsfilter.db.expressions import in_ids
from postsfilter.db.outages import retry_during_outage
from postsfilter.db.timeouts import QueryTimeout, time_limit
