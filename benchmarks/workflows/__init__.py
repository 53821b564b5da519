"""The benchmark of workflows. Linux only."""
