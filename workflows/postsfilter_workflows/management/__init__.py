"""The workflow commands, and the generator of docs/nodes.md."""
