"""What AgentCore's two services store."""

from memsteward.agentcore import export, jobs, records
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.MemoryResource),
        Kind(records.DeletedResource),
        Kind(records.EventRecord, expire=jobs.expire_event, export=export.export_event),
        Kind(records.BranchPoint),
        Kind(records.DeleteEventTurns, run=jobs.finish_deleting_turns),
        Kind(records.PurgeResource, run=jobs.purge_resource),
    ],
    importers={"event": export.import_event},
)
