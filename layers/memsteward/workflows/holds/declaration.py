"""What legal holds store."""

from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.holds import operations, records

FEATURE = Feature(
    kinds=[
        Kind(records.HoldRecord),
        Kind(records.HeldName),
        Kind(records.FinishRelease, run=operations.finish_release),
    ],
)
