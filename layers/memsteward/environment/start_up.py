"""Starting is mostly importing, which leaves no garbage. Looking for some would take a seventh of that time."""

import gc
import os

# More objects than the largest start makes.
_OBJECTS_AT_START = 1_000_000
_USUAL_THRESHOLDS = gc.get_threshold()


def is_deployed_function() -> bool:
    """Whether the process is one of the stack's own, and not a user's program that imports the client."""
    return "AWS_LAMBDA_FUNCTION_NAME" in os.environ and "MEMSTEWARD_CONTROL_TABLE" in os.environ


def defer_collection() -> None:
    gc.set_threshold(_OBJECTS_AT_START)


def resume_collection() -> None:
    """What the start has made lives as long as the process, so later collections leave it out."""
    if gc.get_threshold()[0] == _OBJECTS_AT_START:
        gc.freeze()
        gc.set_threshold(*_USUAL_THRESHOLDS)
