"""What search stores."""

from memsteward.kernel.query_embedding import ProbeVectors
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[Kind(ProbeVectors)],
)
