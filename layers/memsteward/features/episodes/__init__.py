"""Episodes: archived conversations, searchable by their own user alone.

They lie in `call.consented("episodes")`, so withdrawing consent and erasure both cover them.
"""
