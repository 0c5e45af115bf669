"""What learning serves."""

from memsteward.kernel.registry import Feature
from memsteward.workflows.learning import close, extraction

FEATURE = Feature(
    operations=[extraction.extract_proposals, close.close_session],
)
