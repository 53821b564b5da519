"""The REST API of workflows, runs and node types. All of it is for admins only."""
