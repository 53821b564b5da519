"""Template filters for the workflow pages."""
