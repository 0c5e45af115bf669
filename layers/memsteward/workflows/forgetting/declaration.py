"""What forgetting serves."""

from memsteward.kernel.registry import Feature
from memsteward.workflows.forgetting import operations

FEATURE = Feature(
    operations=[operations.delete_session, operations.delete_turn],
)
