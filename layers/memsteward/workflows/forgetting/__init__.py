"""Deleting something together with what was derived from it."""
