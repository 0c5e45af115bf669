"""Erasing a user: accept and fence, purge, verify, and only then sign a receipt."""
