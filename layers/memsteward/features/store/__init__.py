"""Namespaced items that frameworks keep for a user. They never enter a context."""
