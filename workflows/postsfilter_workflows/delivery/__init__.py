"""Sending things out of the site: HTTP requests, e-mail, and posts to Discourse."""
