"""Writing to the forum. Discourse has no idempotency key, so each write has a way to tell whether it has been made."""
