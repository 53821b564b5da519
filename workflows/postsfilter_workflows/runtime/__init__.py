"""What a running node works with: its context, items and side effects, and the audience check."""
