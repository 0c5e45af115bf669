"""What export and import serve."""

from memsteward.kernel.registry import Feature
from memsteward.workflows.export import imports, operations

FEATURE = Feature(
    operations=[operations.export, operations.export_readable, imports.import_records],
)
