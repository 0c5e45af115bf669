"""What checkpoints store."""

from memsteward.features.checkpoints import blobs, export, jobs, records
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.CheckpointBody, export=export.export_checkpoint),
        Kind(records.CheckpointEntry),
        Kind(records.Latest),
        Kind(records.WriteRecord, export=export.export_write),
        Kind(records.BlobRecord, export=export.export_blob),
        Kind(blobs.CollectBlobs, run=jobs.collect_blobs),
    ],
    importers={
        "checkpoint": export.import_checkpoint,
        "checkpoint_write": export.import_write,
        "checkpoint_blob": export.import_blob,
    },
)
