"""What the tools serve."""

from memsteward.kernel.registry import Feature
from memsteward.workflows.tools import operations

FEATURE = Feature(
    operations=[operations.mcp],
)
