"""What search serves."""

from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.search import operations, probes

FEATURE = Feature(
    kinds=[Kind(probes.ProbeVectors)],
    operations=[operations.search],
)
