"""Starts an erasure for a `DeletionRequested` event. A malformed one raises, and so is dead-lettered."""

from memsteward.application import Application
from memsteward.entrypoints.aws_lambda import Event, LambdaHandler
from memsteward.environment import tracing
from memsteward.models.common import validated
from memsteward.models.privacy import DeletionRequest
from memsteward.workflows.erasure.operations import on_deletion_requested


@LambdaHandler
@tracing.span("DeletionRequested", "CONSUMER")
def handler(application: Application, event: Event) -> Event:
    return {
        "erasure": on_deletion_requested(
            application.backend, validated(DeletionRequest, event.get("detail")), event["id"]
        )
    }
