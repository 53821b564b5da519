"""The commands of the stand-alone site."""
