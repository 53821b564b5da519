"""The built-in filters, by subject. Each module registers its own, as a plugin does."""
