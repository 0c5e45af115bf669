"""Search and context."""

from memsteward.entrypoints.aws_lambda import http_handler

handler = http_handler("retrieval")
