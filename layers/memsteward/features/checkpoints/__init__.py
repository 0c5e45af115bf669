"""The state that frameworks keep within a session: checkpoints, the writes that follow each, and blobs."""
