"""The stand-alone site: the only part that knows every app."""
