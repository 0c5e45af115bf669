"""What the store keeps."""

from memsteward.features.store import cache, export, jobs, records, vectors, writings
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.ItemRecord, expire=jobs.expire_item, export=export.export_item),
        Kind(records.Usage, index=cache.ItemEntry),
        Kind(records.EmbedItems, run=vectors.embed_items),
    ],
    importers={"store_item": export.import_item},
    writings=writings.gather,
)
