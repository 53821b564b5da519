"""Turns rows into the JSON that Discourse sends. Each function takes the viewer's guardian first."""
