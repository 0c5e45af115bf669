"""Notebooks: hand-over state for work that outlives a session."""
