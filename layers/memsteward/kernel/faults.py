"""Logging a failure without logging content."""

import logging
import os
import traceback

from memsteward.errors import MemstewardError

logger = logging.getLogger("memsteward")


def log_failure(doing: str, error: BaseException) -> None:
    """Our own errors are logged whole. Of others only the type and place: their messages may quote content."""
    if isinstance(error, MemstewardError):
        logger.warning("%s failed: %s", doing, error.detail)
        return
    frames = [f"{os.path.basename(f.filename)}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)]
    logger.error("%s failed: unexpected %s", doing, type(error).__name__, extra={"frames": frames})
