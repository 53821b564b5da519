"""Admins' expressions, templates and code, and the sandbox in which they run."""
