"""What contexts serve and store."""

from memsteward.features.sessions.records import MemoriesUsed
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.context import operations, usage

FEATURE = Feature(
    operations=[operations.context],
    kinds=[
        Kind(MemoriesUsed, show=usage.resolve_used),
    ],
)
