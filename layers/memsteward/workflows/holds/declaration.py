"""What legal holds serve and store."""

from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.holds import export, operations, records

FEATURE = Feature(
    operations=[operations.place_hold, operations.list_holds, operations.release_hold, export.export_hold],
    kinds=[
        Kind(records.HoldRecord),
        Kind(records.HeldName),
        Kind(records.FinishRelease, run=operations.finish_release),
    ],
)
