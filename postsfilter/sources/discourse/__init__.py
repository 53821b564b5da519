"""Discourse backups and databases."""
