"""Who may see what. Every read of the forum goes through a `Guardian`."""

from postsfilter.permissions.categories import CategoryTree
from postsfilter.permissions.exclusions import excluded_ids
from postsfilter.permissions.guardian import BUILT_IN_ACTORS, Guardian, ModelT, permission_denied
