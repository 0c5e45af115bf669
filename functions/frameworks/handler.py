"""What agent frameworks keep: namespaced items, and checkpoints within a session."""

from memsteward.entrypoints.aws_lambda import http_handler

handler = http_handler("frameworks")
