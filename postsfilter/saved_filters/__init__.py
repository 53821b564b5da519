"""Creating, changing and deleting saved filters, and finding the queries that depend on one."""

# A name imported "as" itself is for this project's other apps. Only `__all__` is public.
from postsfilter.saved_filters.dependents import StoredQuery as StoredQuery
from postsfilter.saved_filters.editing import change_saved_filter, create_saved_filter, delete_saved_filter

__all__ = ["change_saved_filter", "create_saved_filter", "delete_saved_filter"]
