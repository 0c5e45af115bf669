"""What forgetting serves."""

from memsteward.features.sessions.marks import Mark, MarksToken
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.forgetting import marks, operations

FEATURE = Feature(
    operations=[operations.delete_session, operations.delete_turn, operations.preview_cascade],
    kinds=[Kind(Mark, expire=marks.expire_mark, export=marks.export_mark), Kind(MarksToken)],
    importers={"mark": marks.import_mark},
)
