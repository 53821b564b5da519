"""The REST API. Each view sets its own authentication and permissions, and inherits none from the host."""
