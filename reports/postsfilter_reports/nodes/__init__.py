"""The workflow nodes that call a language model: AI Agent, Research and AI report."""
