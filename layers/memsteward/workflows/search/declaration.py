"""What search serves."""

from memsteward.kernel.registry import Feature
from memsteward.workflows.search import operations

FEATURE = Feature(
    operations=[operations.search],
)
