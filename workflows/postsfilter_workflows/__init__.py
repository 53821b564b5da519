"""Durable workflows: graphs of nodes that read posts through PostsFilter, and act on them."""
