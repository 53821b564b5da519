"""The REST API of research and reports, for admins only."""
