"""The pages of workflows and their runs, for admins only."""
