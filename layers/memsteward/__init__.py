"""Memory for AI agents that shows what it put in a prompt and can prove that it forgot."""

import importlib
from typing import TYPE_CHECKING, Any

from memsteward.environment import start_up
from memsteward.version import __version__

if TYPE_CHECKING:
    from memsteward.client import AsyncMemsteward, Memsteward
    from memsteward.errors import MemstewardError

__all__ = ["AsyncMemsteward", "Memsteward", "MemstewardError", "__version__"]

# Every handler's first import passes here, and its first event ends the start.
if start_up.is_deployed_function():
    start_up.defer_collection()

# Imported on first use, because the Lambda layer has neither the client nor httpx.
_HOMES = {"AsyncMemsteward": "client", "Memsteward": "client", "MemstewardError": "errors"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
