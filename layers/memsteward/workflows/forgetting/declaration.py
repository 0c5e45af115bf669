"""What forgetting serves."""

from memsteward.features.sessions.marks import Mark, MarksToken
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.forgetting import marks, operations, withholding

FEATURE = Feature(
    operations=[
        operations.delete_session,
        operations.delete_turn,
        operations.preview_cascade,
        withholding.forget_and_offer,
        withholding.withhold_turns,
    ],
    kinds=[Kind(Mark, expire=marks.expire_mark), Kind(MarksToken)],
)
