"""Changing the document index or the embedding model while the old one serves.

Whoever runs a migration only moves the stored state on and watches. Jobs do the work, so it needs no
access to the index, and stopping it loses nothing.
"""
