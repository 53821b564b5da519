"""Database plumbing: transactions, SQL expressions, bulk writes, timeouts and the topics' counters."""

from postsfilter.db.batches import batched
from postsfilter.db.bulk import insert_selected
from postsfilter.db.connection import close_if_broken, forum_connection, without_request_transaction, write_transaction
from postsfilter.db.expressions import in_ids
from postsfilter.db.outages import retry_during_outage
from postsfilter.db.timeouts import QueryTimeout, time_limit
