"""What episodes store."""

from memsteward.features.episodes import catalog, deletion, export, jobs, reanalysis, records
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.EpisodeHead, expire=deletion.expire_episode, export=export.export_episode),
        Kind(records.EpisodeTurn, export=export.export_turn),
        Kind(catalog.Catalog),
        Kind(catalog.StoredSegment),
        Kind(jobs.EmbedEpisodes, run=jobs.embed),
        Kind(reanalysis.ReanalyseEpisodes, run=reanalysis.reanalyse),
        Kind(reanalysis.ReindexEpisode, run=reanalysis.reindex_episode),
        Kind(jobs.CompactEpisodes, run=jobs.compact),
    ],
    importers={"episode": export.import_episode},
    batch_importers={"episode_turn": export.import_turns},
)
