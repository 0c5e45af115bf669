"""Sessions, turns, summaries and the scratchpad."""

from memsteward.entrypoints.aws_lambda import http_handler

handler = http_handler("sessions")
