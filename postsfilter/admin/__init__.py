"""Our models in Django's admin, which imports this package to register them."""

from postsfilter.admin import people
