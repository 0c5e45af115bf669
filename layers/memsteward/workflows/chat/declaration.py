"""What chats store."""

from memsteward.features.sessions.exchange import KeptFrame
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.chat import frames

FEATURE = Feature(
    kinds=[Kind(KeptFrame, expire=frames.expire)],
)
