"""Full-text search: one analyser makes the tokens, and each database only stores them."""
