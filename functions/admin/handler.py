"""Keys, settings, the audit trail, and the routes that describe the service."""

from memsteward.entrypoints.aws_lambda import http_handler

handler = http_handler("admin")
