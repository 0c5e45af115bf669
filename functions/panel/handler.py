"""The "what I remember" panel: static files that call the API with the key in their link."""

from memsteward.entrypoints.aws_lambda import http_handler
from memsteward.entrypoints.panel import files

handler = http_handler("panel", files.ENDPOINTS)
