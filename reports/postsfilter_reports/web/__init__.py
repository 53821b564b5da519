"""The pages of research and reports, for admins only."""
