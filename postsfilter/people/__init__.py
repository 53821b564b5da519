"""Logins, and the members that they act as. The People page, Django's admin and `create_admin` share these rules."""
