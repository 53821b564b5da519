"""Readers for Discourse backups and databases."""
