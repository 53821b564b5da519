"""A workflow as data: its JSON format, a builder for it, and schedules."""
