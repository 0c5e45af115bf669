"""Consent, and everything that enters long-term memory."""

from memsteward.entrypoints.aws_lambda import http_handler

handler = http_handler("memories")
