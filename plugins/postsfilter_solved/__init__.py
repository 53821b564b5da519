"""Accepted answers, and the filter `solved`."""
