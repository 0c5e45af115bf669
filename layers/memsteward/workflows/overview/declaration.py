"""What the overviews serve."""

from memsteward.kernel.registry import Feature
from memsteward.workflows.overview import openings, operations

FEATURE = Feature(operations=[operations.get_overview, openings.list_openings])
