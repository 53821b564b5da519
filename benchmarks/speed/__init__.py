"""Pages, counts, import, export and load on a large forum. docs/performance.md has the method."""
