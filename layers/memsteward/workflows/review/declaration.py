"""What the review serves and stores."""

from memsteward.kernel.registry import Feature
from memsteward.workflows.review import operations, projects

FEATURE = Feature(
    operations=[operations.list_review, operations.approve_review, operations.reject_review, projects.list_projects],
)
