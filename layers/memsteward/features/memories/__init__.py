"""Keyed long-term memories, personal and shared, and the proposals that may become them."""
