"""The Model Context Protocol endpoint."""

from memsteward.entrypoints import mcp
from memsteward.entrypoints.aws_lambda import http_handler

handler = http_handler("mcp", mcp.ENDPOINTS)
