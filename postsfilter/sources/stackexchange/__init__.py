"""The reader for Stack Exchange data dumps."""
