"""Drafting, approving and revoking documents."""

from memsteward.entrypoints.aws_lambda import http_handler

handler = http_handler("documents")
