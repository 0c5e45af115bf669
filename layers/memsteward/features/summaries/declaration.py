"""The job and the export of summaries. Their records are parts of a session."""

from memsteward.features.sessions.records import SummaryRecord
from memsteward.features.sessions.summaries import Summarise
from memsteward.features.summaries import jobs, operations
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[Kind(Summarise, run=jobs.summarise)],
    export_after={SummaryRecord.KIND: operations.export_summary},
)
