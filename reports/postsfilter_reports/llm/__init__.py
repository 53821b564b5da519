"""Calling a language model: the client, token budgets, prompts, and making its answers safe."""
